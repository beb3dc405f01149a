#pragma once

#include <backsolve/core/variable.hpp>

namespace backsolve {

using Indices = std::vector<std::size_t>;

/// The variable at these positions along one axis. It reads its source a slab at a time, however little it keeps.
Variable take(const Variable& source, std::size_t axis, const Indices& indices);

/// The same for `count` positions from `first`, `step` apart.
Variable take_evenly(const Variable& source, std::size_t axis, std::size_t first, std::size_t count,
                     std::size_t step = 1);

/// The variables one after the other along the first axis. They must agree in all else.
Variable concatenate(const std::vector<Variable>& parts);

/// Columns, or blocks of columns, as one matrix of the floating-point `type`, with the rows of the shortest and the
/// name and attributes of the first.
Variable side_by_side(const std::vector<Variable>& parts, Type type, Names axes);

/// The variable with its axes in this order, or as it is if it has other axes. If its first axis changes, it is loaded
/// whole at the first read.
Variable in_order(const Variable& source, const Names& axes);

}  // namespace backsolve
