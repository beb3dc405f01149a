#include <backsolve/core/error.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/core/take.hpp>

#include <cmath>
#include <numeric>

namespace backsolve {
namespace {

/// For each point of `grid`, its coordinate along one axis.
Variable axis_column(const Dataset& dataset, const Variable& grid, std::size_t axis) {
  const std::size_t length = grid.shape[axis];
  const std::size_t stride =
      element_count({grid.shape.begin() + static_cast<std::ptrdiff_t>(axis) + 1, grid.shape.end()});
  Variable column{grid.axes[axis], {"row"}, {grid.size()}, Type::int64, {}, {}};
  Array values(Type::int64, {length});
  std::iota(values.values<std::int64_t>().begin(), values.values<std::int64_t>().end(), 0);
  if (const Variable* coordinate = dataset.coordinate(column.name)) {
    values = coordinate->read();
    column.type = coordinate->type;
    column.attributes = coordinate->attributes;
  }
  column.reader = [values, stride, length](std::size_t first, std::size_t count) {
    std::vector<std::size_t> indices(count);
    for (std::size_t i = 0; i < count; ++i) indices[i] = (first + i) / stride % length;
    return values.take(0, indices);
  };
  return column;
}

}  // namespace

bool is_table(const Dataset& dataset) {
  const Variable* first = nullptr;
  for (const Variable& variable : dataset.variables) {
    if (variable.rank() == 0) continue;
    if (first == nullptr) first = &variable;
    if (variable.rank() > 1 || variable.axes != first->axes) return false;
  }
  return first != nullptr;
}

Dataset as_table(const Dataset& dataset) {
  if (is_table(dataset)) {
    // As for a grid, the coordinate comes first, wherever a file stores it: the last column is taken for the values.
    Dataset table = dataset;
    std::ranges::stable_partition(table.variables, &Variable::is_coordinate);
    return table;
  }
  const Variable grid = dataset.main();
  Dataset table;
  table.attributes = dataset.attributes;
  table.attributes["main"] = grid.name;
  const bool is_column = grid.axes == Names{"row"} && dataset.coordinate("row") == nullptr;  // of a table beside arrays
  for (std::size_t axis = 0; axis < grid.rank() && !is_column; ++axis) table.put(axis_column(dataset, grid, axis));
  for (const Variable& variable : dataset.variables) {
    if (const Variable ordered = in_order(variable, grid.axes);
        ordered.axes == grid.axes && ordered.shape == grid.shape) {
      table.put(ordered.reshaped({"row"}, {grid.size()}));
    } else if (variable.rank() == 0) {
      table.put(variable);
    }
  }
  return table;
}

Dataset as_measured_table(Dataset dataset, const std::string& grid, const std::string& bare_axis) {
  if (is_table(dataset)) return as_table(dataset);
  if (!grid.empty()) dataset.attributes["main"] = grid;
  const Variable main = dataset.main();
  for (const std::string& axis : main.axes) {
    if (dataset.coordinate(axis) == nullptr && axis != bare_axis)
      fail("the axis '{}' of {} has no coordinates; give a table, or name its axes as in --axes x,t", printable(axis),
           printable(main.name));
  }
  return as_table(dataset);
}

std::optional<Array> real_part_alone(const Array& values) {
  const Array whole = values.as(Type::complex128);
  Array real(Type::float64, values.shape());
  double* out = real.values<double>().data();
  double largest = 0;
  double largest_imaginary = 0;
  for (const std::complex<double> value : whole.values<std::complex<double>>()) {
    *out++ = value.real();
    largest = std::max(largest, std::abs(value.real()));
    largest_imaginary = std::max(largest_imaginary, std::abs(value.imag()));
  }
  return largest_imaginary <= 1e-4 * largest ? std::optional(real) : std::nullopt;
}

std::vector<double> real_values(const Variable& variable) {
  if (!is_complex(variable.type)) return variable.numbers();
  const auto real = real_part_alone(variable.read());
  if (!real)
    fail("'{}' is complex, with an imaginary part above 1e-4 of it, where a real field is needed",
         printable(variable.name));
  return real->numbers();
}

}  // namespace backsolve
