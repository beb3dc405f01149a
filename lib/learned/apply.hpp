#pragma once

#include <backsolve/learned/measurements.hpp>
#include <backsolve/learned/model.hpp>

namespace backsolve::learned {

/// The network's f for each sample, picture or map of the input; or what the infrared chain finds. Fails on data of
/// another shape, unit or operator, and doubts a result that explains its data far worse than in training.
Dataset apply(const Model& model, const Dataset& input, const CameraOptions& camera, Report& report);

/// The same from rows (item, value) that are as the training's, to rows of `type`.
Variable estimate_rows(const Model& model, const Variable& rows, Type type, Report& report);

}  // namespace backsolve::learned
