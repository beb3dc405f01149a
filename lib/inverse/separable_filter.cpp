#include <backsolve/inverse/separable_filter.hpp>

namespace backsolve::inverse {
namespace {

template <class T>
numeric::BandMatrix<T> convolution_matrix(const std::vector<double>& kernel, std::size_t length, Boundary boundary) {
  const auto taps = std::ssize(kernel);
  // g[i] = Σ_k kernel[k] · f[i + ahead - k]; a larger f begins where the last tap of g[0] falls.
  const std::ptrdiff_t ahead = boundary == Boundary::unknown ? taps - 1 : taps / 2;
  std::vector<typename numeric::BandMatrix<T>::Entry> entries;
  entries.reserve(length * static_cast<std::size_t>(taps - std::ranges::count(kernel, 0)));
  for (std::size_t row = 0; row < length; ++row) {
    const auto i = static_cast<std::ptrdiff_t>(row);
    const bool leaves = i + ahead < taps - 1 || row + static_cast<std::size_t>(ahead) >= length;
    if (boundary == Boundary::inside && leaves) continue;
    for (std::ptrdiff_t k = 0; k < taps; ++k) {
      if (kernel[static_cast<std::size_t>(k)] == 0) continue;
      std::ptrdiff_t column = i + ahead - k;
      if (boundary == Boundary::reflect) column = static_cast<std::ptrdiff_t>(reflected(column, length));
      entries.push_back({row, column - i, kernel[static_cast<std::size_t>(k)]});
    }
  }
  return {length, boundary == Boundary::unknown ? length + kernel.size() - 1 : length, entries};
}

template <class T>
Buffer<T> kernel_power(const std::vector<double>& kernel, const std::vector<double>& frequencies) {
  Buffer<T> power;
  for (const double omega : frequencies) {
    const std::complex<double> turn = std::polar(1.0, omega);
    std::complex<double> sum = 0;
    for (const double tap : kernel) sum = sum * turn + tap;
    power.push_back(static_cast<T>(std::norm(sum)));
  }
  return power;
}

}  // namespace

Extent source_extent(Extent picture, Extent kernel, Boundary boundary) {
  if (boundary != Boundary::unknown) return picture;
  return {picture.rows + kernel.rows - 1, picture.columns + kernel.columns - 1};
}

std::size_t reflected(std::ptrdiff_t position, std::size_t length) {
  const auto period = static_cast<std::ptrdiff_t>(2 * length);
  const auto phase = static_cast<std::size_t>((position % period + period) % period);
  return phase < length ? phase : 2 * length - 1 - phase;
}

template <class T>
SeparableFilter<T>::SeparableFilter(Psf::Factors kernels, Extent picture, Boundary boundary)
    : LinearOperator<T>(source_extent(picture, {kernels.vertical.size(), kernels.horizontal.size()}, boundary).shape(),
                        picture.shape()),
      kernels_(std::move(kernels)),
      forward_{convolution_matrix<T>(kernels_.vertical, picture.rows, boundary),
               convolution_matrix<T>(kernels_.horizontal, picture.columns, boundary)},
      backward_{forward_.vertical.transposed(), forward_.horizontal.transposed()} {}

template <class T>
void SeparableFilter<T>::normal(std::span<const T> f, std::span<T> result) const {
  if (!normal_) normal_.emplace(Axes{forward_.vertical.normal(), forward_.horizontal.normal()});
  normal_->apply(f, result, false);
}

template <class T>
double SeparableFilter<T>::norm_squared() const {
  return forward_.vertical.norm_squared_bound() * forward_.horizontal.norm_squared_bound();
}

template <class T>
void SeparableFilter<T>::add_power_response(const numeric::Frequencies& frequencies, std::span<T> sum) const {
  const Buffer<T> vertical = kernel_power<T>(kernels_.vertical, frequencies.vertical);
  T* out = sum.data();
  for (const T horizontal : kernel_power<T>(kernels_.horizontal, frequencies.horizontal)) {
    for (const T gain : vertical) *out++ += horizontal * gain;
  }
}

template class SeparableFilter<float>;
template class SeparableFilter<double>;

}  // namespace backsolve::inverse
