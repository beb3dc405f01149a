#include <backsolve/core/error.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/numeric/stored_arrays.hpp>

namespace backsolve {

void put_matrix(Dataset& file, const std::string& name, const Names& axes, const Matrix& values) {
  Shape shape{static_cast<std::size_t>(values.rows()), static_cast<std::size_t>(values.cols())};
  shape.resize(axes.size());
  const Matrix by_rows = values.transpose();
  if (values.size() > 0)
    file.put(Variable::of(name, axes, Array::of(std::span(by_rows.data(), by_rows.size()), shape)));
}

void damaged(const std::string& name) { fail("the model is damaged: '{}' does not fit the rest", name); }

Matrix get_matrix(const Dataset& file, const std::string& name, Index rows, Index columns, bool is_finite) {
  const Variable& variable = file.at(name);
  const std::vector<double> values = variable.numbers();
  const Matrix matrix = Eigen::Map<const Matrix>(values.data(), static_cast<Index>(variable.row_size()),
                                                 static_cast<Index>(variable.rows()))
                            .transpose();
  if ((rows >= 0 && matrix.rows() != rows) || (columns >= 0 && matrix.cols() != columns) || matrix.size() == 0 ||
      (is_finite && !matrix.allFinite()))
    damaged(name);
  return matrix;
}

std::vector<std::size_t> get_indices(const Dataset& file, const std::string& name, Index count, std::size_t limit) {
  const Vector values = get_matrix(file, name, count, 1);
  if (values.minCoeff() < 0 || values.maxCoeff() >= static_cast<double>(limit)) damaged(name);
  return {values.begin(), values.end()};
}

Names get_names(const Dataset& file, const std::string& name) {
  const Array values = file.at(name).read();
  Names names;
  for (std::size_t i = 0; i < values.size(); ++i) names.push_back(values.text_at(i));
  return names;
}

Vector read_column(const Variable& column, std::size_t first, std::size_t count, const std::string& units) {
  const Array slab = column.rank() == 0 ? column.read() : column.read(first, count);
  Vector values = as_vector(real_values(Variable::of(column.name, column.axes, slab)));
  if (column.rank() == 0) values.setConstant(static_cast<Index>(count), double{values[0]});
  for (Index i = 0; i < values.size(); ++i) {
    if (std::abs(values[i]) > 1e100)
      fail("row {}: '{}' is {:g}, which is past the limit of 1e100", first + i + 1, printable(column.name), values[i]);
  }
  if (units.empty() || column.units().empty() || column.units() == units) return values;
  try {
    return values.unaryExpr(unit_conversion(column.units(), units));
  } catch (const Error&) {
    fail("'{}' is in {}, and in the model in {}", printable(column.name), printable(column.units()), printable(units));
  }
}

}  // namespace backsolve
