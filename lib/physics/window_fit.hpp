#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/physics/flow.hpp>

namespace backsolve::physics {

/// A misfit below this share of the field's spread is put down to the data's own discretisation.
inline constexpr double negligible_misfit = 2e-4;
/// The most that one field's relative noise is taken to exceed another's.
inline constexpr double widest_shares = 30;

/// One initial state and λ, fitted to consecutive snapshots.
struct WindowFit {
  Estimate estimate;
  SpectralPrior prior;
  Resolution resolution;

  bool converged = false;
  bool ill_posed = false;
  std::size_t iterations = 0;
  double log_evidence = -infinity;
  Matrix root;  ///< Of the information on λ, earlier knowledge included.
  Vector residuals;
  double amplification = 1;
  double change = 0;  ///< The root mean square of what the equation moves, beside the record's spread.
};

/// Gauss-Newton on RSS / noise² + the priors' terms, from the estimate, prior and resolution of `start`. Each
/// iteration linearises the flow, moves the prior up the linear model's evidence, and takes a damped step.
WindowFit fit_window(const FlowSetting& setting, Snapshots window, const Knowledge& known, WindowFit start,
                     const Report& report);

/// The fit's λ, moved from the joint mode to that of its own marginal posterior.
Vector marginal_estimate(const FlowSetting& setting, Snapshots window, const Knowledge& known, const WindowFit& fit);

}  // namespace backsolve::physics
