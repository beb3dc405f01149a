#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/grid.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/integrate/evolution.hpp>

namespace backsolve::integrate {

struct SolveOptions {
  Grid grid;                ///< Where to give the solution. Without a t, it has 101 times.
  double tolerance = 1e-6;  ///< Of the error, beside each field's largest variation.
};

/// Solves an initial-value problem, and doubts the result if refining it does not settle.
Dataset solve(const equation::Problem& problem, const SolveOptions& options, Report& report);

/// Fails unless each coefficient has a value and nothing is a measured input.
void require_determined(const Evolution& evolution);

}  // namespace backsolve::integrate
