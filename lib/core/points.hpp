#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/grid.hpp>

namespace backsolve {

/// Where a model is applied: at the rows of a table, or the points of a grid.
struct Points {
  explicit Points(const Dataset& input);
  /// Space and time are put in the order (t, z, y, x), and an axis of one value becomes a scalar.
  Points(const Grid& grid, const std::map<std::string, std::string>& units);

  Dataset dataset;  ///< What results are added to.
  Dataset table;    ///< The same, with a row for each point.
  Variable like;    ///< The axes and shape of a result.
};

}  // namespace backsolve
