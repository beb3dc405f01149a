#pragma once

#include <backsolve/pinn/trainer.hpp>

namespace backsolve::pinn {

/// Trains on data until the misfit is below the tolerance, or larger networks no longer change the result. Fills in
/// the errors, and doubts coefficients that the data cannot determine.
void solve_with_data(Run& run, Model& model, double tolerance);

}  // namespace backsolve::pinn
