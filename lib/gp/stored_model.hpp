#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/gp/deep.hpp>
#include <backsolve/gp/inducing.hpp>

namespace backsolve::gp {

/// All that prediction needs. backsolve-files(5) describes it as a dataset.
struct StoredModel {
  Model model;
  ParameterErrors errors = {};
  std::optional<Warp> warp = {};
  Data data = {};                       ///< Of an exact model, warped.
  std::optional<Summary> summary = {};  ///< Of a parametric one.
  double usual_error = missing;         ///< Of leaving one out, in a model that was read.
};

/// In the parameter's own unit: 0 if it is fixed, and NaN if it is not known.
double standard_error(const StoredModel& stored, std::size_t parameter);

Dataset as_dataset(const StoredModel& stored);
StoredModel read_model(const Dataset& dataset);

}  // namespace backsolve::gp
