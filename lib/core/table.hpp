#pragma once

#include <backsolve/core/dataset.hpp>

#include <string>
#include <vector>

namespace backsolve {

/// Whether all variables, scalars aside, are columns along one axis.
bool is_table(const Dataset& dataset);

/// The dataset as a table. A grid gives a row per point of its main variable, with a column for each axis (its
/// coordinates, or else the index) and for each variable of the same axes.
Dataset as_table(const Dataset& dataset);

/// The same for the variable `grid`, or else the main one, where an index will not do: every axis but `bare_axis` must
/// have coordinates.
Dataset as_measured_table(Dataset dataset, const std::string& grid = "", const std::string& bare_axis = "");

/// Appends a column along the axis `row`.
template <class T>
void add_column(Dataset& table, const std::string& name, const std::vector<T>& values, const std::string& units = "") {
  table.put(Variable::of(name, {"row"}, Array::of(values), units));
}

/// The real part of complex values, if the imaginary part is under 1e-4 of it.
std::optional<Array> real_part_alone(const Array& values);

/// A real field's values. An imaginary part that `real_part_alone` does not drop is an error.
std::vector<double> real_values(const Variable& variable);

}  // namespace backsolve
