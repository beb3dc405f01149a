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

}  // namespace backsolve
