#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/physics/flow.hpp>

namespace backsolve::physics {

/// One initial state and λ, fitted to consecutive snapshots.
struct WindowFit {
  Estimate estimate;
  SpectralPrior prior;
  Resolution resolution;

  bool converged = false;
  std::size_t iterations = 0;
  double log_evidence = -infinity;
  Matrix root;  ///< Of the information on λ, earlier knowledge included.
  Vector residuals;
  double amplification = 1;
};

/// Gauss-Newton on RSS / noise² + the priors' terms, from the estimate, prior and resolution of `start`. Each
/// iteration linearises the flow, moves the prior up the linear model's evidence, and searches along the step.
WindowFit fit_window(const FlowSetting& setting, std::span<const Snapshot> window, const Knowledge& known,
                     WindowFit start, const Report& report);

/// Standard errors from the root of an information matrix.
Vector standard_errors(const Matrix& root);

}  // namespace backsolve::physics
