#include <backsolve/core/number.hpp>
#include <backsolve/inverse/prior.hpp>
#include <backsolve/numeric/vector_math.hpp>
#include <backsolve/numeric/wavelet.hpp>

#include <numeric>

namespace backsolve::inverse {
namespace {

std::vector<Psf::Factors> wavelet_filters() {
  // In thermal pictures, each level's details are twice as large as the last one's, and four times as redundant.
  constexpr double next_level = 0.125;
  std::vector<Psf::Factors> filters;
  double weight = 1;
  for (const numeric::WaveletLevel& level : numeric::undecimated_wavelet(2)) {
    std::vector<Psf::Factors> three{
        {level.smooth, level.detail}, {level.detail, level.smooth}, {level.detail, level.detail}};
    for (Psf::Factors& filter : three) {
      for (double& tap : filter.horizontal) tap *= weight;
      filters.push_back(std::move(filter));
    }
    weight *= next_level;
  }
  return filters;
}

std::vector<Psf::Factors> filters_of(Prior prior) {
  if (prior == Prior::wavelet) return wavelet_filters();
  const std::vector<double> first{1, -1};
  if (prior == Prior::total_variation) return {{{1}, first}, {first, {1}}};
  const std::vector<double> second{1, -2, 1};
  return {{{1}, second}, {second, {1}}, {first, {std::numbers::sqrt2, -std::numbers::sqrt2}}};
}

}  // namespace

template <class T>
FilterPrior<T>::FilterPrior(Prior prior, Extent picture, bool periodic)
    : kind_(prior), picture_(picture), periodic_(periodic) {
  for (Psf::Factors& filter : filters_of(prior)) {
    if (picture.rows == 1) filter.vertical = {std::reduce(filter.vertical.begin(), filter.vertical.end())};
    filters_.push_back(
        std::make_unique<SeparableFilter<T>>(filter, picture, periodic ? Boundary::periodic : Boundary::inside));
  }
  if (prior != Prior::wavelet) members_ = filters_.size();
}

template <class T>
void FilterPrior<T>::analyse(std::span<const T> f, std::span<T> coefficients) const {
  for (std::size_t i = 0; i < filters_.size(); ++i) filters_[i]->apply(f, coefficients.subspan(i * f.size(), f.size()));
}

template <class T>
void FilterPrior<T>::add_adjoint(std::span<const T> coefficients, std::span<T> f) const {
  for (std::size_t i = 0; i < filters_.size(); ++i)
    filters_[i]->add_adjoint(coefficients.subspan(i * f.size(), f.size()), f);
}

template <class T>
void FilterPrior<T>::add_power_response(const numeric::Frequencies& frequencies, std::span<T> sum) const {
  for (const auto& filter : filters_) filter->add_power_response(frequencies, sum);
}

template <class T>
double FilterPrior<T>::norm_squared() const {
  return std::pow(8, members_ - 1);  // a tight frame; the Laplacian at Nyquist; its square
}

template <class T>
double FilterPrior<T>::value(std::span<const T> coefficients) const {
  return with_groups([c = coefficients.data()]<std::size_t members>(std::size_t count) {
    return numeric::sum_of(count, [=](std::size_t i) {
      T sum = 0;
      for (std::size_t m = 0; m < members; ++m) sum += square(c[i + m * count]);
      return std::sqrt(sum);
    });
  });
}

template class FilterPrior<float>;
template class FilterPrior<double>;

}  // namespace backsolve::inverse
