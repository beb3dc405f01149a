#pragma once

#include <backsolve/pinn/task.hpp>

namespace backsolve::pinn {

/// Makes the fields' time logarithmic if diffusion starts from a jump: in the first state, or between that and a wall,
/// as when a heater is switched on. The solution then has a layer as thin as √t, with detail at every scale of time.
void allow_for_sudden_start(const Task& task, Solution& solution);

}  // namespace backsolve::pinn
