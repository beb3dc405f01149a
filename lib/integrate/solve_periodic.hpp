#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/grid.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/equation/problem.hpp>

namespace backsolve::integrate {

struct SolveOptions {
  Grid grid;                ///< Where to give the solution. An axis that is left out gets 256 points in x, or 101 in t.
  double tolerance = 1e-6;  ///< Of the error, beside each field's largest variation.
};

/// Solves an initial-value problem that is periodic in x, giving each field as (t, x). It solves with ever more
/// Fourier modes and shorter adaptive steps until two solutions agree, and doubts the result if they never do.
Dataset solve_periodic(const equation::Problem& problem, const SolveOptions& options, Report& report);

}  // namespace backsolve::integrate
