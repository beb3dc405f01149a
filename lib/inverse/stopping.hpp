#pragma once

#include <cstddef>
#include <cstdint>
namespace backsolve::inverse {

struct Stopping {
  std::size_t iterations = 10000;
  /// Converged when a step is this small beside the solution. Zero runs all the iterations.
  double tolerance = 1e-6;
  /// From this iteration on, ADMM widens the tolerance by half a per cent an iteration.
  std::size_t patience = SIZE_MAX;
  /// If above zero, ADMM also goes on while any one value has much further to go than this noise would move it.
  double noise = 0;
};

enum class Termination : std::uint8_t { converged, iteration_limit, diverged };

struct Summary {
  Termination termination = Termination::iteration_limit;
  std::size_t iterations = 0;
};

}  // namespace backsolve::inverse
