#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/numeric/paired_transforms.hpp>
#include <backsolve/numeric/plane_transform.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <cstring>

namespace backsolve::numeric {
namespace {

constexpr std::size_t band = square_side;

std::size_t row_grain(Extent plane) { return round_up(ceil_div(element_grain / 4, plane.columns), band); }

/// Each number moves as one word, since the compiler will not vectorise pairs in reverse.
template <class T>
[[gnu::always_inline]] inline void copy_reversed(const std::complex<T>* in, std::size_t count, std::complex<T>* out) {
  using Word = std::conditional_t<sizeof(T) == 4, double, std::complex<double>>;
#pragma omp simd
  for (std::size_t i = 0; i < count; ++i) {
    Word word;
    std::memcpy(static_cast<void*>(&word), in + (count - 1 - i), sizeof(word));
    std::memcpy(static_cast<void*>(out + i), &word, sizeof(word));
  }
}

}  // namespace

template <class T>
PlaneTransform<T>::PlaneTransform(Extent plane, bool folded)
    : plane_(plane),
      folded_(folded),
      stride_(round_up(plane.rows, 2 * band) + band),  // no power of two, so that columns share no cache sets
      row_fft_(plane.columns),
      column_fft_(plane.rows),
      columns_(round_up(frequencies(), band) * stride_) {}

/// Past the window's rows if that row of the plane lies outside it.
template <class T>
std::size_t PlaneTransform<T>::picture_row(std::size_t plane_row, const Window& window) const {
  if (plane_row >= plane_.rows) return window.extent.rows;
  if (!folded_) return plane_row - window.top;
  return 2 * plane_row < plane_.rows ? 2 * plane_row : 2 * (plane_.rows - plane_row) - 1;
}

template <class T>
void PlaneTransform<T>::rows_forward(const T* in, const Window& from) const {
  const std::size_t width = from.extent.columns;
  const std::size_t padded = round_up(frequencies(), band);
  parallel_ranges(plane_.rows, row_grain(plane_), [&](Range range) {
    Buffer<T> spare_row(width);  // stands for rows outside the window
    Buffer<std::complex<T>> pair(plane_.columns);
    Buffer<std::complex<T>> both(plane_.columns + 1);
    Buffer<std::complex<T>> spectra(band * padded);
    with_widest_vectors([&](auto /*width*/) {
      for (std::size_t top = range.begin; top < range.end; top += band) {
        for (std::size_t r = 0; r < band; r += 2) {
          const auto row = [&](std::size_t y) { return y < from.extent.rows ? in + y * width : spare_row.data(); };
          const T* a = row(picture_row(top + r, from));
          const T* b = row(picture_row(top + r + 1, from));
          T* __restrict parts = reinterpret_cast<T*>(&pair[from.left]);
          if (folded_) {
            // The odd samples run backwards from the end.
            auto* __restrict odd = reinterpret_cast<T*>(both.data());
            for (std::size_t x = 0; x < width / 2; ++x) {
              parts[2 * x] = a[2 * x];
              parts[2 * x + 1] = b[2 * x];
              odd[2 * x] = a[2 * x + 1];
              odd[2 * x + 1] = b[2 * x + 1];
            }
            if (width % 2 == 1) pair[width / 2] = {a[width - 1], b[width - 1]};
            copy_reversed(both.data(), width / 2, pair.data() + plane_.columns - width / 2);
          } else {
            for (std::size_t x = 0; x < width; ++x) {
              parts[2 * x] = a[x];
              parts[2 * x + 1] = b[x];
            }
          }
          row_fft_.forward(pair.data(), both.data());
          split_spectrum(both.data(), plane_.columns, &spectra[r * padded], &spectra[(r + 1) * padded]);
        }
        for (std::size_t kx = 0; kx < padded; kx += band) {
          transpose_square(&spectra[kx], padded, &columns_[kx * stride_ + top], stride_);
        }
      }
    });
  });
}

template <class T>
void PlaneTransform<T>::rows_backward(T* out, const Window& to) const {
  const std::size_t width = to.extent.columns;
  const std::size_t padded = round_up(frequencies(), band);
  parallel_ranges(plane_.rows, row_grain(plane_), [&](Range range) {
    Buffer<T> spare_row(width);  // stands for rows outside the window
    Buffer<std::complex<T>> pair(plane_.columns);
    Buffer<std::complex<T>> both(plane_.columns + 1);
    Buffer<std::complex<T>> spectra(band * padded);
    with_widest_vectors([&](auto /*width*/) {
      for (std::size_t top = range.begin; top < range.end; top += band) {
        for (std::size_t kx = 0; kx < padded; kx += band) {
          transpose_square(&columns_[kx * stride_ + top], stride_, &spectra[kx], padded);
        }
        for (std::size_t r = 0; r < band; r += 2) {
          const auto row = [&](std::size_t y) { return y < to.extent.rows ? out + y * width : spare_row.data(); };
          T* a = row(picture_row(top + r, to));
          T* b = row(picture_row(top + r + 1, to));
          if (a == b) continue;
          join_spectra(&spectra[r * padded], &spectra[(r + 1) * padded], plane_.columns, both.data());
          row_fft_.backward(both.data(), pair.data());
          const T* parts = reinterpret_cast<const T*>(&pair[to.left]);
          for (std::size_t x = 0; x < (folded_ ? 0 : width); ++x) {
            a[x] = parts[2 * x];
            b[x] = parts[2 * x + 1];
          }
          if (!folded_) continue;
          copy_reversed(pair.data() + plane_.columns - width / 2, width / 2, both.data());
          const T* odd = reinterpret_cast<const T*>(both.data());
#pragma omp simd
          for (std::size_t x = 0; x < width / 2; ++x) {
            a[2 * x] = parts[2 * x];
            a[2 * x + 1] = odd[2 * x];
            b[2 * x] = parts[2 * x + 1];
            b[2 * x + 1] = odd[2 * x + 1];
          }
          if (width % 2 == 1) std::tie(a[width - 1], b[width - 1]) = std::pair(parts[width - 1], parts[width]);
        }
      }
    });
  });
}

template <class T>
void PlaneTransform<T>::run(std::span<const T> in, Window from, const ColumnChange& change, std::span<T> out,
                            Window to) const {
  rows_forward(in.data(), from);
  parallel_ranges(frequencies(), ceil_div(element_grain / 8, plane_.rows), [&](Range range) {
    Buffer<std::complex<T>> spectrum(stride_);
    Buffer<std::complex<T>> scratch(stride_);
    for (std::size_t kx = range.begin; kx < range.end; ++kx) {
      column_fft_.forward(&columns_[kx * stride_], spectrum.data());
      change(kx, spectrum.data(), scratch.data());
      if (!out.empty()) column_fft_.backward(spectrum.data(), &columns_[kx * stride_]);
    }
  });
  if (!out.empty()) rows_backward(out.data(), to);
}

template class PlaneTransform<float>;
template class PlaneTransform<double>;

}  // namespace backsolve::numeric
