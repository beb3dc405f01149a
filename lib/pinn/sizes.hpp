#pragma once

#include <backsolve/pinn/formulas.hpp>

namespace backsolve::pinn {

/// The mean absolute value of the finite ones, or infinity unless those are most.
double mean_size(const Eigen::Ref<const Vector>& values);

/// What formulas are measured against.
struct Sizes {
  /// For each formula, how much it changes when each field changes by its scale over half of each range.
  Vector residuals;
  /// The same through its highest derivatives alone: those in time, if it has any.
  Vector leading;
  /// For each coefficient, the least change that would alter a formula by as much. Infinite if it has no effect.
  Vector coefficients;
  /// The formulas' mean absolute values.
  Vector values;

  /// `residuals`, or something else that is positive where a formula does not change.
  [[nodiscard]] Vector weights() const;
};
Sizes sizes_of(const Formulas& formulas, const Layout& layout, const Solution& solution, const Matrix& points);

}  // namespace backsolve::pinn
