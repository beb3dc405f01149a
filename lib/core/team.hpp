#pragma once

#include <functional>
#include <span>

namespace backsolve {

/// The processes that share one job, each of which runs the same code. By default there is one.
struct Team {
  std::size_t rank = 0;
  std::size_t size = 1;
  /// Replaces the values by their sums over all ranks. All must call it, with as many values.
  std::function<void(std::span<double>)> add_up = [](std::span<double> /*values*/) {};
};

}  // namespace backsolve
