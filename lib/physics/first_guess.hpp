#pragma once

#include <backsolve/physics/flow.hpp>

namespace backsolve::physics {

/// Starting values for λ, in the order to try them, at any scale and with no help from the user.
///
/// The first matches the rate between two smoothed snapshots, (after − before) / Δt, to the equation's rate at their
/// mean. Coefficients that enter linearly follow by least squares; the others are searched over 48 orders of
/// magnitude. Later ones set the linear coefficients to zero, and to multiples of the match. A guess of the user's
/// comes before all of them.
std::vector<Vector> first_guesses(const FlowSetting& setting, const std::vector<equation::Unknown>& unknowns,
                                  std::span<const Snapshot> window, const Vector& before, const Vector& after);

}  // namespace backsolve::physics
