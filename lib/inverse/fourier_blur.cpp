#include <backsolve/core/simd.hpp>
#include <backsolve/inverse/fourier_blur.hpp>
#include <backsolve/inverse/separable_filter.hpp>

namespace backsolve::inverse {
namespace {

/// Rows and columns of the extended f before the picture begins.
numeric::Window picture_window(Extent picture, Extent kernel, Boundary boundary) {
  if (boundary == Boundary::periodic) return {picture};
  return {picture, (kernel.rows - 1) / 2, (kernel.columns - 1) / 2};
}

Extent plane_for(Extent source, Boundary boundary) {
  if (boundary == Boundary::periodic) return source;
  return {numeric::fast_fft_size(source.rows), numeric::fast_fft_size(source.columns)};
}

}  // namespace

template <class T>
FourierBlur<T>::FourierBlur(Psf psf, Extent picture, Boundary boundary)
    : LinearOperator<T>(source_extent(picture, psf.extent, boundary).shape(), picture.shape()),
      psf_(std::move(psf)),
      boundary_(boundary),
      source_{source_extent(picture, psf_.extent, boundary == Boundary::periodic ? boundary : Boundary::unknown)},
      result_(picture_window(picture, psf_.extent, boundary)),
      transform_(plane_for(source_.extent, boundary), false),
      transfer_(transform_.frequencies() * transform_.plane().rows),
      power_(transfer_.size()),
      mirrored_(boundary == Boundary::reflect ? source_.extent.size() : 0) {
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
template <class Visit>
void FourierBlur<T>::for_each_mirrored(const Visit& visit) const {
  const auto mirror = [](std::size_t at, std::size_t margin, std::size_t length) {
    return reflected(static_cast<std::ptrdiff_t>(at) - static_cast<std::ptrdiff_t>(margin), length);
  };
  const Extent picture = result_.extent;
  std::vector<std::size_t> columns(source_.extent.columns);
  for (std::size_t x = 0; x < columns.size(); ++x) columns[x] = mirror(x, result_.left, picture.columns);
  for (std::size_t y = 0; y < source_.extent.rows; ++y) {
    const std::size_t row = mirror(y, result_.top, picture.rows) * picture.columns;
    for (std::size_t x = 0; x < columns.size(); ++x) visit(y * columns.size() + x, row + columns[x]);
  }
}

template <class T>
void FourierBlur<T>::apply(std::span<const T> f, std::span<T> g) const {
  if (boundary_ == Boundary::reflect) {
    for_each_mirrored([&](std::size_t outer, std::size_t inner) { mirrored_[outer] = f[inner]; });
    f = mirrored_;
  }
  convolve(f, source_, 1, g, result_);
}

template <class T>
void FourierBlur<T>::adjoint(std::span<const T> g, std::span<T> f) const {
  convolve(g, result_, -1, boundary_ == Boundary::reflect ? mirrored_ : f, source_);
  if (boundary_ != Boundary::reflect) return;
  std::ranges::fill(f, 0);
  for_each_mirrored([&](std::size_t outer, std::size_t inner) { f[inner] += mirrored_[outer]; });
}

template <class T>
void FourierBlur<T>::normal(std::span<const T> f, std::span<T> result) const {
  if (boundary_ != Boundary::periodic) return LinearOperator<T>::normal(f, result);
  const auto multiply = [&](std::size_t kx, std::complex<T>* column, std::complex<T>* /*scratch*/) {
    with_widest_vectors([=, rows = transform_.plane().rows, all = power_.data()](auto /*width*/) {
      for (std::size_t l = 0; l < rows; ++l) column[l] *= all[kx * rows + l];
    });
  };
  transform_.run(f, source_, multiply, result, source_);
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
