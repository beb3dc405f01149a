#pragma once

#include <backsolve/core/number.hpp>
#include <backsolve/numeric/matrix.hpp>

#include <functional>

/// Minimisers within bounds. Variables are scaled so that a step of one is large but not absurd. An objective may be
/// infinite in places, and rough at the level of its rounding errors.
namespace backsolve::numeric {

struct Expansion {
  double value = infinity;
  Vector gradient = {};
  Matrix curvature = {};  ///< Positive definite, and near the Hessian; only scoring needs it.
};

/// The objective at x. If its value is not below `needed`, the slopes are not used and may be left out.
using Objective = std::function<Expansion(const Vector& x, double needed)>;

struct MinimiseOptions {
  Vector low;
  Vector high;
  double tolerance = 0.01;  ///< The decrease that is not worth another step.
  std::size_t evaluations = 200;
  double rival = infinity;  ///< Scoring gives up when it sees no hope of coming below this value.
};

struct Minimum : Expansion {
  Vector x = {};
  bool converged = false;
  std::size_t evaluations = 0;
};

/// Newton's method in a trust region, on the objective's own curvature and a secant estimate of what that lacks.
Minimum minimise_by_scoring(const Objective& objective, const Vector& start, const MinimiseOptions& options);

/// L-BFGS, for many variables. It stops when twenty evaluations together gain less than the tolerance.
Minimum minimise_by_lbfgs(const Objective& objective, const Vector& start, const MinimiseOptions& options);

}  // namespace backsolve::numeric
