#pragma once

#include <backsolve/pinn/collocation.hpp>
#include <backsolve/pinn/task.hpp>

/// The sizes of fields, residuals and unknowns, so that no result depends on the units.
namespace backsolve::pinn {

/// The offsets and scales that the data gives, and the offsets that conditions on the values give.
void scale_from_values(const Task& task, Solution& solution);

/// Gives each other field its scale, and each unknown its size and first value: those at which its terms weigh as much
/// as the rest of a statement. The unknown functions become constants.
void scale_by_balance(const Task& task, Solution& solution);

/// Gives both parts of each complex field the larger of their sizes.
void share_between_parts(const Layout& layout, Vector& sizes);

/// Enough points for the equations to outnumber the weights.
Index usual_points(const Layout& layout, const Solution& solution);

/// Puts the coefficients' bounds on their variables.
void bound_coefficients(const Layout& layout, const Solution& solution, numeric::LeastSquares& loss);

/// Changes a field's scale, and leaves its values alone.
void rescale(nn::ScaledNetwork& network, Index output, double scale);

}  // namespace backsolve::pinn
