#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/numeric/matrix.hpp>

/// Between the variables of a dataset and the arrays of a model. An empty array is not stored.
namespace backsolve {

void put_matrix(Dataset& file, const std::string& name, const Names& axes, const Matrix& values);

template <class Values>
void put_list(Dataset& file, const std::string& name, const std::string& axis, const Values& values) {
  if (!values.empty()) file.put(Variable::of(name, {axis}, Array::of(values)));
}

// These fail as `damaged` does, unless the variable is as they expect. A size of -1 stands for any.
Matrix get_matrix(const Dataset& file, const std::string& name, Index rows, Index columns, bool is_finite = true);
std::vector<std::size_t> get_indices(const Dataset& file, const std::string& name, Index count, std::size_t limit);
Names get_names(const Dataset& file, const std::string& name);
[[noreturn]] void damaged(const std::string& name);

/// Some rows of a column, or a scalar as often. They are converted if the column has other units than the model's.
Vector read_column(const Variable& column, std::size_t first, std::size_t count, const std::string& units = "");

}  // namespace backsolve
