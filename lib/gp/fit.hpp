#pragma once

#include <backsolve/core/team.hpp>
#include <backsolve/gp/columns.hpp>
#include <backsolve/gp/stored_model.hpp>

namespace backsolve::gp {

struct FitOptions {
  ColumnOptions columns;
  SearchOptions search;
  bool deep = false;
  std::vector<Index> hidden;  ///< The widths of the network's hidden layers. Default: by evidence.
  std::size_t inducing = 0;   ///< The most points for each process; 0 leaves the choice of method to the size.
  bool exact = false;
  std::size_t points = 0;  ///< Where an equation without a forcing is enforced.
  Team team;               ///< Its ranks share the rows of a parametric process, and all get the model.
};

/// The trained model of a table or a grid.
Dataset fit(const Dataset& input, const FitOptions& options, Report& report);

/// A parametric model with these rows added. Its hyperparameters stay; Z grows where the rows are new ground.
Dataset update(StoredModel stored, const Dataset& input, const FitOptions& options, Report& report);

}  // namespace backsolve::gp
