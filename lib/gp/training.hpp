#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/gp/posterior.hpp>

namespace backsolve::gp {

struct TrainOptions {
  double jitter = 0;  ///< More than the least makes exact data easier to approach from afar.
  std::size_t evaluations = 120;
  double rival = infinity;  ///< Give up once the cost cannot come below this.
};

struct Trained {
  Model model;
  Index rows = 0;
  double cost = infinity;           ///< The negative log of the likelihood times the prior.
  double log_evidence = -infinity;  ///< With the parameters integrated out by Laplace's approximation.
  bool converged = false;
  Matrix curvature = {};  ///< Of the cost, in the variables of `FreeParameters`.
  Vector left_out_errors = {};
};

/// Moves the free parameters to the nearest minimum of the cost.
Trained train(Model model, const Data& data, const TrainOptions& options = {});

/// The same for each of several starts, side by side. The best evidence comes first.
std::vector<Trained> train_all(const std::vector<Model>& starts, const Data& data, const TrainOptions& options = {});

/// How many rows a search starts on: few enough to try many things.
Index first_stage(Index rows);

/// Takes fits to the first rows on to all of them, in stages that grow, and drops those that fall behind. Nearly all
/// the time then goes into the two or three steps of the last stage.
Trained grow(std::vector<Trained> field, const Data& data, Report& report);

ParameterErrors parameter_errors(const Trained& trained, const Data& data);

/// The root mean square of a channel's leave-one-out errors; NaN if it has no rows.
double left_out_error(const Trained& trained, const Data& data, std::size_t channel);

}  // namespace backsolve::gp
