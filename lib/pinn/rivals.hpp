#pragma once

#include <backsolve/pinn/trainer.hpp>

namespace backsolve::pinn {

/// A fit with one coefficient held far from its estimate.
///
/// The curvature of the loss can mislead. If the data shows only one wave, u_xx and u are the same term, yet the
/// ripples with which a network follows the noise seem to tell them apart.
struct Rival {
  Index coefficient;
  Window window;
};

/// Those that keep the equations, from a brief training each.
std::vector<Rival> find_rivals(Run& run, const Window& start);

/// Whether it fits the data about as well as the estimate does, though the standard error says that it could not.
/// `freedom` is the number of variables with which a fit can follow the noise.
bool refutes(const Rival& rival, const Task& task, const Solution& estimate, double error, double freedom);

}  // namespace backsolve::pinn
