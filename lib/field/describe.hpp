#pragma once

#include <backsolve/core/dataset.hpp>

namespace backsolve::field {

/// The variables, attributes and model, for people. With `statistics`, every value is read.
std::string describe_dataset(const Dataset& dataset, bool statistics);

/// A row per variable: name, type, axes, shape, units, and with `statistics` min, mean, max, std and missing.
Dataset variable_table(const Dataset& dataset, bool statistics);

}  // namespace backsolve::field
