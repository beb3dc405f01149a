#pragma once

#include <backsolve/pinn/trainer.hpp>

namespace backsolve::pinn {

/// Whether the problem evolves from conditions at its first time, so that it can be solved a stretch at a time.
bool can_march(const Task& task);

/// Solves a problem without data, to the tolerance or the end of the budget.
///
/// It first covers the range of time roughly, with one window if that will do and with more if not. Then it sweeps
/// through the windows again and again, each time to a lower misfit, so that it can be stopped at any moment. It doubts
/// a solution that does not settle.
void solve_forward(Run& run, std::vector<Window>& windows, double tolerance);

}  // namespace backsolve::pinn
