#include <backsolve/core/number.hpp>
#include <backsolve/core/random.hpp>
#include <backsolve/inverse/linear_operator.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <cmath>

namespace backsolve::inverse {

template <class T>
void LinearOperator<T>::normal(std::span<const T> f, std::span<T> result) const {
  between_.resize(output_size());
  apply(f, between_);
  adjoint(between_, result);
}

template <class T>
void LinearOperator<T>::columns(std::span<const std::size_t> indices, std::span<T> result) const {
  Buffer<T> unit(input_size());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    unit[indices[i]] = 1;
    apply(unit, result.subspan(i * output_size(), output_size()));
    unit[indices[i]] = 0;
  }
}

template <class T>
double LinearOperator<T>::norm_squared() const {
  // Power iteration approaches the norm from below, hence the margin.
  Buffer<T> vector(input_size());
  Buffer<T> image(input_size());
  Random random(0, "power iteration");
  for (T& value : vector) value = static_cast<T>(random.uniform(-1, 2));
  double norm = 0;
  for (int iteration = 0; iteration < 100; ++iteration) {
    normal(vector, image);
    const double largest = std::abs(std::ranges::max(image, {}, [](T value) { return std::abs(value); }));
    if (largest == 0) return 0;
    for (T& value : image) value /= static_cast<T>(largest);
    const double next = largest * std::sqrt(numeric::dot(image, image) / numeric::dot(vector, vector));
    vector.swap(image);
    if (std::abs(next - std::exchange(norm, next)) < 1e-4 * next && iteration >= 10) break;
  }
  return 1.02 * norm;
}

template <class T>
void LinearOperator<T>::add_power_response(const numeric::Frequencies& /*frequencies*/, std::span<T> sum) const {
  const auto bound = static_cast<T>(norm_squared());
  for (T& value : sum) value += bound;
}

template <class T>
Buffer<T> power_response(const LinearOperator<T>& filter, numeric::Frequencies frequencies, numeric::Basis basis) {
  Buffer<T> power(frequencies.size());
  filter.add_power_response(frequencies, power);
  if (basis == numeric::Basis::fourier) return power;
  for (double& omega : frequencies.vertical) omega = -omega;
  filter.add_power_response(frequencies, power);
  for (T& value : power) value /= 2;
  return power;
}

template <class T>
double misfit(const LinearOperator<T>& forward, std::span<const T> f, std::span<const T> g) {
  Buffer<T> predicted(g.size());
  forward.apply(f, predicted);
  return numeric::sum_of(g.size(), [=, p = predicted.data()](std::size_t i) { return square(double{g[i] - p[i]}); });
}

template class LinearOperator<float>;
template class LinearOperator<double>;
template Buffer<float> power_response(const LinearOperator<float>&, numeric::Frequencies, numeric::Basis);
template Buffer<double> power_response(const LinearOperator<double>&, numeric::Frequencies, numeric::Basis);
template double misfit(const LinearOperator<float>&, std::span<const float>, std::span<const float>);
template double misfit(const LinearOperator<double>&, std::span<const double>, std::span<const double>);

}  // namespace backsolve::inverse
