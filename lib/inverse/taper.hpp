#pragma once

#include <backsolve/core/frames.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>

#include <cmath>
#include <numeric>

namespace backsolve::inverse {

/// Weights that rise smoothly from 0 to 1 over the `ramp` at either end.
inline std::vector<double> fading(std::size_t length, double ramp) {
  std::vector<double> weights(length, 1);
  for (std::size_t i = 0; i < length; ++i) {
    const double depth = static_cast<double>(std::min(i, length - 1 - i)) + 0.5;
    if (depth < ramp) weights[i] = square(std::sin(pi / 2 * depth / ramp));
  }
  return weights;
}

/// The picture less its mean, faded out over the outer sixth of each side, so that its borders stay out of its
/// spectrum.
inline Buffer<double> tapered(Buffer<double> values, Extent picture) {
  const std::vector<double> down = fading(picture.rows, static_cast<double>(picture.rows) / 6);
  const std::vector<double> across = fading(picture.columns, static_cast<double>(picture.columns) / 6);
  const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  for (std::size_t y = 0, i = 0; y < picture.rows; ++y) {
    for (std::size_t x = 0; x < picture.columns; ++x, ++i) values[i] = (values[i] - mean) * down[y] * across[x];
  }
  return values;
}

}  // namespace backsolve::inverse
