#pragma once

#include <backsolve/learned/options.hpp>
#include <backsolve/nn/surroundings.hpp>

namespace backsolve::learned {

/// Trains the network that the options describe, and returns the model.
Dataset train(const TrainOptions& options, const nn::Surroundings& surroundings, Report& report);

}  // namespace backsolve::learned
