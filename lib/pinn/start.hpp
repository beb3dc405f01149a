#pragma once

#include <backsolve/pinn/trainer.hpp>

namespace backsolve::pinn {

/// Random networks over the whole domain, scaled to the problem. With data, the fields are then fitted to that alone,
/// and the unknowns to the equations on those fields.
Model first_model(Run& run);

}  // namespace backsolve::pinn
