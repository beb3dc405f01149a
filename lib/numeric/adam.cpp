#include <backsolve/numeric/adam.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <cmath>

namespace backsolve::numeric {

template <class T>
void Adam<T>::step(std::span<T> x, std::span<const T> gradient, double rate, double scale) {
  if (mean_.size() != x.size()) {
    mean_.assign(x.size(), 0);
    square_ = mean_;
    steps_ = 0;
  }
  ++steps_;
  const auto unbiased = [&](double share) { return static_cast<T>(share / (1 - std::pow(1 - share, steps_))); };
  for_each_element(x.size(), [values = x.data(), slopes = gradient.data(), mean = mean_.data(), power = square_.data(),
                              quick = unbiased(0.1), slow = unbiased(0.002), length = static_cast<T>(rate),
                              factor = static_cast<T>(scale)](std::size_t i) {
    constexpr auto least = static_cast<T>(sizeof(T) == sizeof(float) ? 1e-8 : 1e-30);
    const T slope = factor * slopes[i];
    const T first = mean[i] + quick * (slope - mean[i]);
    const T second = power[i] + slow * (slope * slope - power[i]);
    mean[i] = first;
    power[i] = second;
    values[i] -= length * first / (std::sqrt(second) + least);
  });
}

template class Adam<float>;
template class Adam<double>;

}  // namespace backsolve::numeric
