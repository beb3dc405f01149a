#pragma once

#include <backsolve/numeric/minimise.hpp>

#include "testing.hpp"

namespace backsolve::testing {

/// The largest error of a gradient against central differences of fourth order, beside its largest entry.
inline double gradient_error(const numeric::Objective& objective, const Vector& x, double step = 1e-3) {
  const Vector gradient = objective(x, infinity).gradient;
  REQUIRE(gradient.size() == x.size());
  Vector differences(x.size());
  for (Index i = 0; i < x.size(); ++i) {
    const auto at = [&](double steps) {
      return objective(x + steps * step * Vector::Unit(x.size(), i), -infinity).value;
    };
    differences[i] = (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step);
  }
  UNSCOPED_INFO("gradient    " << gradient.transpose() << "\ndifferences " << differences.transpose());
  return largest_difference(gradient, differences) / differences.cwiseAbs().maxCoeff();
}

inline Matrix random_matrix(Index rows, Index columns, std::uint64_t seed) {
  return Eigen::Map<const Matrix>(noise(rows * columns, seed).data(), rows, columns);
}

}  // namespace backsolve::testing
