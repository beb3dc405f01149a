#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/grid.hpp>
#include <backsolve/integrate/discretisation.hpp>

namespace backsolve::integrate {

/// Where fields are given: as (t), (t, x) or (t, y, x).
struct OutputGrid {
  /// An axis that `grid` leaves out gets about 256 points on a line and 64 in the plane. `times` stand in for its t.
  OutputGrid(const Grid& grid, const Region& region, std::vector<double> usual_times);

  [[nodiscard]] Index points() const;
  /// Puts `values` (points, times) and the coordinates. The first field is the main one.
  void put(Dataset& dataset, const std::string& name, const Matrix& values) const;

  std::vector<double> times;
  Discretisation::Axes axes;
};

/// Joins the parts of each complex field, and their `_std` in quadrature.
void join_complex_fields(Dataset& dataset, const Names& complex_fields);

}  // namespace backsolve::integrate
