#pragma once

#include <backsolve/core/dataset.hpp>

#include <cstdint>

namespace backsolve::field {

enum class Metric : std::uint8_t { max, rms, relative };
inline const Names metric_names{"max", "rms", "relative"};

/// Of input minus reference, in the input's units, where both have values.
struct Difference {
  std::string variable;
  std::string units;
  double max = 0;
  double rms = 0;
  double relative = 0;  ///< ‖input − reference‖ / ‖reference‖.
  double bias = 0;
  std::size_t compared = 0;
  std::size_t unmatched = 0;  ///< Values that are NaN in one alone.

  [[nodiscard]] double by(Metric metric) const {
    return metric == Metric::max ? max : (metric == Metric::rms ? rms : relative);
  }
};

/// The main variables, or for tables each column of numbers that both have. Units are converted, and values without
/// any are taken in the other's. Shapes and coordinates must agree.
std::vector<Difference> compare(const Dataset& input, const Dataset& reference);

Dataset difference_table(const std::vector<Difference>& differences);

}  // namespace backsolve::field
