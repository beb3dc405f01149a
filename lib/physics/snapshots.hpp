#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/equation/problem.hpp>

#include <vector>

namespace backsolve::physics {

/// The observations of a field at one time, in the order of x.
struct Snapshot {
  double time = 0;
  std::vector<double> x;
  std::vector<double> value;
  std::vector<double> weight;  ///< The typical noise over each point's own: 1 unless the data has a `_std`.
};

struct Record {
  std::vector<Snapshot> snapshots;  ///< In the order of time.
  std::size_t points = 0;
  double mean = 0;
  double spread = 0;  ///< The standard deviation of all values.
  Interval range;     ///< Of x.
};

/// The observations of `field` in a table with columns t and x, or on a grid with those coordinates. Names match in
/// any letter case where that is unambiguous, and rows with an empty cell are not observed.
Record read_record(const Dataset& data, const std::string& field, const equation::Problem& problem);

}  // namespace backsolve::physics
