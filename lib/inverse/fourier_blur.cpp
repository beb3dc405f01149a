#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/inverse/fourier_blur.hpp>
#include <backsolve/inverse/separable_filter.hpp>

namespace backsolve::inverse {
namespace {

Extent fast_plane(Extent extent) {
  return {numeric::fast_fft_size(extent.rows), numeric::fast_fft_size(extent.columns)};
}

/// A periodic picture is continued far enough for HᵀH to take one pass.
Extent continued_extent(Extent picture, Extent kernel, Boundary boundary) {
  if (boundary != Boundary::periodic) return source_extent(picture, kernel, Boundary::unknown);
  const Extent continued{picture.rows + 2 * (kernel.rows - 1), picture.columns + 2 * (kernel.columns - 1)};
  const bool own_plane = fast_plane(picture) == picture || continued.size() > 2 * picture.size();
  return own_plane ? picture : continued;
}

std::vector<std::size_t> continuation(std::size_t continued, std::size_t length, Boundary boundary) {
  std::vector<std::size_t> origins;
  for (std::size_t i = 0; i < continued; ++i) {
    const auto position = static_cast<std::ptrdiff_t>(i) - static_cast<std::ptrdiff_t>((continued - length) / 2);
    origins.push_back(boundary == Boundary::reflect ? reflected(position, length)
                                                    : (static_cast<std::size_t>(position) + length) % length);
  }
  return origins;
}

}  // namespace

template <class T>
FourierBlur<T>::FourierBlur(Psf psf, Extent picture, Boundary boundary)
    : LinearOperator<T>(source_extent(picture, psf.extent, boundary).shape(), picture.shape()),
      psf_(std::move(psf)),
      boundary_(boundary),
      source_{continued_extent(picture, psf_.extent, boundary)},
      result_{picture, (source_.extent.rows - picture.rows) / 2, (source_.extent.columns - picture.columns) / 2},
      transform_(source_.extent == picture ? picture : fast_plane(source_.extent), false),
      transfer_(transform_.frequencies() * transform_.plane().rows),
      power_(transfer_.size()),
      rows_(continuation(source_.extent.rows, picture.rows, boundary)),
      columns_(continuation(source_.extent.columns, picture.columns, boundary)),
      continued_(source_.extent.size() > this->input_size() ? source_.extent.size() : 0) {
  const Extent plane = transform_.plane();
  const Extent kernel = psf_.extent;
  Buffer<T> centred(plane.size());
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    const std::size_t y = (i / kernel.columns + plane.rows - kernel.rows / 2) % plane.rows;
    const std::size_t x = (i % kernel.columns + plane.columns - kernel.columns / 2) % plane.columns;
    centred[y * plane.columns + x] = static_cast<T>(psf_.values[i]);
  }
  const auto record = [&](std::size_t kx, std::complex<T>* column, std::complex<T>* /*scratch*/) {
    for (std::size_t l = 0; l < plane.rows; ++l) {
      transfer_[kx * plane.rows + l] = column[l] / static_cast<T>(plane.size());
      power_[kx * plane.rows + l] = std::norm(column[l]) / static_cast<T>(plane.size());
    }
  };
  transform_.run(centred, {plane}, record, {}, {});
}

template <class T>
void FourierBlur<T>::convolve(std::span<const T> in, numeric::Window from, T conjugation, std::span<T> out,
                              numeric::Window to) const {
  const auto multiply = [&](std::size_t kx, std::complex<T>* column, std::complex<T>* /*scratch*/) {
    with_widest_vectors([=, rows = transform_.plane().rows, all = transfer_.data()](auto /*width*/) {
      const std::complex<T>* gain = all + kx * rows;
      for (std::size_t l = 0; l < rows; ++l) column[l] *= std::complex(gain[l].real(), conjugation * gain[l].imag());
    });
  };
  transform_.run(in, from, multiply, out, to);
}

template <class T>
std::span<const T> FourierBlur<T>::continued(std::span<const T> picture) const {
  if (continued_.empty()) return picture;
  const std::size_t width = result_.extent.columns;
  parallel_ranges(rows_.size(), ceil_div(element_grain, width), [&](Range range) {
    for (std::size_t y = range.begin; y < range.end; ++y) {
      const T* from = &picture[rows_[y] * width];
      T* to = &continued_[y * columns_.size()];
      for (std::size_t x = 0; x < result_.left; ++x) to[x] = from[columns_[x]];
      std::copy_n(from, width, to + result_.left);
      for (std::size_t x = result_.left + width; x < columns_.size(); ++x) to[x] = from[columns_[x]];
    }
  });
  return continued_;
}

template <class T>
void FourierBlur<T>::fold(std::span<T> picture) const {
  const std::size_t width = result_.extent.columns;
  std::ranges::fill(picture, 0);
  for (std::size_t y = 0; y < rows_.size(); ++y) {
    const T* from = &continued_[y * columns_.size()];
    T* to = &picture[rows_[y] * width];
    for (std::size_t x = 0; x < result_.left; ++x) to[columns_[x]] += from[x];
    std::transform(to, to + width, from + result_.left, to, std::plus<>());
    for (std::size_t x = result_.left + width; x < columns_.size(); ++x) to[columns_[x]] += from[x];
  }
}

template <class T>
void FourierBlur<T>::apply(std::span<const T> f, std::span<T> g) const {
  convolve(continued(f), source_, 1, g, result_);
}

template <class T>
void FourierBlur<T>::adjoint(std::span<const T> g, std::span<T> f) const {
  convolve(g, result_, -1, continued_.empty() ? f : continued_, source_);
  if (!continued_.empty()) fold(f);
}

template <class T>
void FourierBlur<T>::normal(std::span<const T> f, std::span<T> result) const {
  if (boundary_ != Boundary::periodic) return LinearOperator<T>::normal(f, result);
  const auto multiply = [&](std::size_t kx, std::complex<T>* column, std::complex<T>* /*scratch*/) {
    with_widest_vectors([=, rows = transform_.plane().rows, all = power_.data()](auto /*width*/) {
      for (std::size_t l = 0; l < rows; ++l) column[l] *= all[kx * rows + l];
    });
  };
  transform_.run(continued(f), source_, multiply, result, result_);
}

template <class T>
double FourierBlur<T>::norm_squared() const {
  if (boundary_ == Boundary::reflect) return LinearOperator<T>::norm_squared();
  return std::ranges::max(power_) * static_cast<double>(transform_.plane().size());
}

template <class T>
void FourierBlur<T>::add_power_response(const numeric::Frequencies& frequencies, std::span<T> sum) const {
  const Extent kernel = psf_.extent;
  const std::size_t count = frequencies.vertical.size();
  // The transform of each of the kernel's columns, then Horner's rule across them.
  Buffer<std::complex<T>> partial(kernel.columns * count);
  for (std::size_t l = 0; l < count; ++l) {
    const std::complex<T> turn(std::polar(1.0, frequencies.vertical[l]));
    for (std::size_t i = 0; i < kernel.size(); ++i) {
      std::complex<T>& value = partial[i % kernel.columns * count + l];
      value = value * turn + static_cast<T>(psf_.values[i]);
    }
  }
  Buffer<std::complex<T>> gain(count);
  with_widest_vectors([&](auto /*width*/) {
    for (std::size_t k = 0; k < frequencies.horizontal.size(); ++k) {
      const std::complex<T> turn(std::polar(1.0, frequencies.horizontal[k]));
      std::ranges::fill(gain, T{0});
      for (std::size_t x = 0; x < kernel.columns; ++x) {
        for (std::size_t l = 0; l < count; ++l) gain[l] = gain[l] * turn + partial[x * count + l];
      }
      for (std::size_t l = 0; l < count; ++l) sum[k * count + l] += std::norm(gain[l]);
    }
  });
}

template class FourierBlur<float>;
template class FourierBlur<double>;

}  // namespace backsolve::inverse
