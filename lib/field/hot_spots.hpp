#pragma once

#include <backsolve/core/frames.hpp>

#include <functional>
#include <span>

namespace backsolve::field {

struct HotSpot {
  std::size_t summit = 0;
  std::size_t pixels = 0;    ///< Those above half of its rise.
  bool touches_gap = false;  ///< Whether its summit has a missing neighbour.
  double mean = 0;           ///< Over them.
  double surroundings = 0;   ///< The median on a frame around them, as far off as they are wide.
};

/// Up to `most` spots that `accept` their summit, the highest first. A summit is a spot of its own if every way to a
/// higher one dips by six times the noise, and by 15 % of its height above the picture's median.
std::vector<HotSpot> find_hot_spots(std::span<const double> map, Extent extent, std::size_t most,
                                    const std::function<bool(std::size_t)>& accept);

}  // namespace backsolve::field
