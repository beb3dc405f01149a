#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/numeric/plane_transform.hpp>
#include <backsolve/numeric/vector_math.hpp>

namespace backsolve::numeric {
namespace {

constexpr std::size_t band = square_side;

std::size_t row_grain(Extent plane) { return round_up(ceil_div(element_grain / 4, plane.columns), band); }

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
    Buffer<T> row(plane_.columns);
    Buffer<std::complex<T>> spectra(band * padded);
    with_widest_vectors([&](auto /*width*/) {
      for (std::size_t top = range.begin; top < range.end; top += band) {
        for (std::size_t r = 0; r < band; ++r) {
          const std::size_t y = picture_row(top + r, from);
          if (y >= from.extent.rows) {
            std::fill_n(&spectra[r * padded], padded, T{0});
            continue;
          }
          const T* source = in + y * width;
          if (folded_) {
            T* last = &row.back();
            for (std::size_t x = 0; 2 * x < width; ++x) row[x] = source[2 * x];
            for (std::size_t x = 0; x < width / 2; ++x) *(last - x) = source[2 * x + 1];
          } else {
            std::copy_n(source, width, &row[from.left]);
          }
          row_fft_.forward(row.data(), &spectra[r * padded]);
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
    Buffer<T> row(plane_.columns);
    Buffer<std::complex<T>> spectra(band * padded);
    with_widest_vectors([&](auto /*width*/) {
      for (std::size_t top = range.begin; top < range.end; top += band) {
        for (std::size_t kx = 0; kx < padded; kx += band) {
          transpose_square(&columns_[kx * stride_ + top], stride_, &spectra[kx], padded);
        }
        for (std::size_t r = 0; r < band; ++r) {
          const std::size_t y = picture_row(top + r, to);
          if (y >= to.extent.rows) continue;
          row_fft_.backward(&spectra[r * padded], row.data());
          T* target = out + y * width;
          if (!folded_) {
            std::copy_n(&row[to.left], width, target);
            continue;
          }
          const T* last = &row.back();
          for (std::size_t x = 0; x < width / 2; ++x) {
            target[2 * x] = row[x];
            target[2 * x + 1] = *(last - x);
          }
          if (width % 2 == 1) target[width - 1] = row[width / 2];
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
