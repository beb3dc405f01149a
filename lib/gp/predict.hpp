#pragma once

#include <backsolve/core/points.hpp>
#include <backsolve/gp/stored_model.hpp>

namespace backsolve::gp {

struct PredictOptions {
  bool observed = false;           ///< Whether a standard deviation includes the noise of a measurement.
  std::string level;               ///< Default: the best.
  std::vector<Names> derivatives;  ///< Each lists the inputs to differentiate by.
  bool covariance = false;
  std::size_t samples = 0;
  std::uint64_t seed = 0;
};

/// Each field and its `_std` at the rows of a table, beside the table's other columns. A row with an empty input gets
/// empty cells.
Dataset predict(const StoredModel& stored, const Dataset& input, const PredictOptions& options, Report& report);

/// The same on a grid.
Dataset predict(const StoredModel& stored, const Grid& grid, const PredictOptions& options, Report& report);

}  // namespace backsolve::gp
