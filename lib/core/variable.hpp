#pragma once

#include <backsolve/core/array.hpp>
#include <backsolve/core/attributes.hpp>
#include <backsolve/core/text.hpp>

#include <functional>
#include <string>
#include <vector>

namespace backsolve {

/// Produces `count` rows from row `first` of the first axis. A scalar counts as one row.
using SlabReader = std::function<Array(std::size_t first, std::size_t count)>;

/// A named array whose values are produced on demand, a slab of rows at a time. A file's variable reads; a tool's
/// result computes from its input; the writer pulls slabs through the chain, so nothing needs to fit in memory. Read
/// from one thread at a time.
struct Variable {
  std::string name;
  Names axes;
  Shape shape;
  Type type = Type::float64;
  Attributes attributes;
  SlabReader reader;

  static Variable of(std::string name, Names axes, const Array& values, const std::string& units = "");
  static Variable coordinate(const std::string& axis, const std::vector<double>& values, const std::string& units = "");

  [[nodiscard]] std::size_t rank() const { return shape.size(); }
  [[nodiscard]] std::size_t size() const { return element_count(shape); }
  [[nodiscard]] std::size_t rows() const { return shape.empty() ? 1 : shape[0]; }
  [[nodiscard]] std::size_t row_size() const { return element_count(slab_shape(1)); }
  [[nodiscard]] Shape slab_shape(std::size_t count) const;
  /// The rows that make a slab of a comfortable size; at least one.
  [[nodiscard]] std::size_t slab_rows() const;
  [[nodiscard]] std::string units() const { return attributes.text("units"); }
  [[nodiscard]] bool is_coordinate() const { return axes.size() == 1 && axes[0] == name; }

  [[nodiscard]] Array read(std::size_t first, std::size_t count) const;
  [[nodiscard]] Array read() const { return read(0, rows()); }
  [[nodiscard]] std::vector<double> numbers() const;

  /// Visits the whole variable in order: `visit(first_row, slab)`.
  void for_each_slab(const std::function<void(std::size_t, const Array&)>& visit) const;

  /// The variable whose slabs are `transform(first_row, slab)`, with the same shape and attributes.
  [[nodiscard]] Variable mapped(Type result, std::function<Array(std::size_t, const Array&)> transform) const;

  /// The same values under a new shape, for adding or dropping axes of length one.
  [[nodiscard]] Variable reshaped(Names new_axes, Shape new_shape) const;

  /// Makes errors in reading name `place`, unless they name another.
  void blame(const std::string& place);

  /// "y 3, x 7" for a position among all elements.
  [[nodiscard]] std::string describe_position(std::size_t element) const;
};

/// Readers for several variables that one computation yields together. Writers ask each variable of an axis for the
/// same slab in turn, so remembering the last slab computes everything once. With `least`, they are computed at
/// least so many rows at a time, of `rows` in all.
std::vector<SlabReader> joint_readers(std::size_t outputs,
                                      std::function<std::vector<Array>(std::size_t, std::size_t)> compute,
                                      std::size_t least = 1, std::size_t rows = 0);

/// Fails at the first NaN or infinity in a slab that begins at `first_row`, naming its position.
void require_finite(const Variable& variable, std::size_t first_row, const Array& slab);
/// The variable with that check on every slab that is read.
Variable checked_finite(const Variable& variable);

}  // namespace backsolve
