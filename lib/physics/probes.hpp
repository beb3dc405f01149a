#pragma once

#include <backsolve/integrate/refinement.hpp>
#include <backsolve/physics/uncertain_state.hpp>

namespace backsolve::physics {

/// Two states on either side of the mean, which follow the equation itself and so show where the tangents mislead: at a
/// shock they overstate the spread, and between two fates they lose it.
class Probes {
 public:
  /// `stepper` is the mean's, at its start.
  Probes(const UncertainState& state, const integrate::Stepper& stepper);

  /// False if one blows up.
  bool advance_to(double time);

  /// Columns, for one standard deviation along the probes' direction: what the tangents give, and the odd and the even
  /// part of what the equation gives.
  [[nodiscard]] Matrix responses(const UncertainState& state) const;

  /// The standard deviations at some points, from the tangents' own and the responses there.
  static Vector corrected(const Vector& deviations, const Matrix& responses);

 private:
  Vector direction_;  // among the root's columns
  std::array<integrate::Stepper, 2> sides_;
};

}  // namespace backsolve::physics
