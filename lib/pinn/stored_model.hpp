#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/pinn/model.hpp>

/// A model as a file; see backsolve-files(5).
namespace backsolve::pinn {

Dataset as_dataset(const Model& model);
/// Fails if the dataset is no such model, or is damaged.
Model read_model(const Dataset& file);

}  // namespace backsolve::pinn
