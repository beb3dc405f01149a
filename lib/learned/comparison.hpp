#pragma once

#include <backsolve/learned/pairs.hpp>

namespace backsolve::learned {

/// The λ, in the network's units, with which it has the least error before any training. `fixed` keeps the blocks that
/// are not learned, for further calls.
double best_lambda(Network network, nn::Weights& fixed, const nn::Batch& batch);

/// The same for the structures that invert H. An unknown boundary needs much caution, and a random matrix none.
double best_caution(Network network, nn::Weights& fixed, const nn::Batch& batch);

/// Tells how the trained network fares on the held-out pairs, beside its start and the classical solver, and adds the
/// figures to the model.
void compare(Model& model, const Pairs& pairs, const nn::Batch& held_out, Report& report);

}  // namespace backsolve::learned
