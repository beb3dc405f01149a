#pragma once

#include <backsolve/integrate/spectral_model.hpp>

namespace backsolve::integrate {

/// Carries derivatives of a state forward by the tangent equation δ' = L δ + Σ_j (∂N/∂u⁽ʲ⁾)·∂xʲδ + ∂û'/∂λ, under the
/// model's present L. `path` holds the linearisation at the start, and then at the middle and end of each step. The
/// last columns are those by λ.
///
/// The equation is real, so two columns travel as the real and imaginary parts of one complex function.
void advance_tangents(const SpectralModel& model, std::span<const SpectralModel::Linearisation> path, double step,
                      Matrix& columns);

}  // namespace backsolve::integrate
