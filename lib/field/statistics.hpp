#pragma once

#include <backsolve/core/number.hpp>
#include <backsolve/core/variable.hpp>

namespace backsolve::field {

/// Of the values that are not NaN; of their sizes if they are complex.
struct Statistics {
  std::size_t count = 0;
  std::size_t absent = 0;
  double minimum = missing;
  double maximum = missing;
  double mean = missing;
  double spread = missing;  ///< The standard deviation.
};

Statistics statistics_of(const Variable& variable);

}  // namespace backsolve::field
