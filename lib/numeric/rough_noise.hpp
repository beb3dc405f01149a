#pragma once

#include <backsolve/core/number.hpp>

#include <cmath>
#include <span>

namespace backsolve::numeric {

/// The standard deviation of noise, from a sample of the fourth differences between values `lag` apart that all lie
/// strictly within `limits`. Zero if there are too few.
template <class T>
double rough_noise(std::span<const T> values, std::size_t lag, Interval limits = {}) {
  std::vector<double> sizes;
  for (std::size_t i = 0; i + 4 * lag < values.size(); i += 1 + 2 * (values.size() / 4000)) {
    double difference = 0;
    std::size_t at = i;
    for (const double tap : {1, -4, 6, -4, 1}) {
      difference += values[at] > limits.low && values[at] < limits.high ? tap * values[at] : missing;
      at += lag;
    }
    if (!std::isnan(difference)) sizes.push_back(std::abs(difference));
  }
  return sizes.size() < 20 ? 0 : robust_spread(std::move(sizes)) / std::sqrt(70.0);
}

}  // namespace backsolve::numeric
