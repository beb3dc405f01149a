#pragma once

#include <backsolve/numeric/matrix.hpp>

namespace backsolve::gp {

struct Periods {
  std::vector<double> guesses;  ///< The likeliest first.
  bool stands_out = false;      ///< Whether the first is more than the noise or a smooth curve would give.
};

/// From the periodogram of values at any positions, once a trend is taken out.
Periods find_periods(const Vector& positions, const Vector& values);

}  // namespace backsolve::gp
