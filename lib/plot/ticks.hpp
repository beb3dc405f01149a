#pragma once

#include <backsolve/plot/figure.hpp>

namespace backsolve::plot {

struct Tick {
  double share;  ///< Along the axis, from 0 to 1.
  std::string label;
};

struct Ticks {
  std::vector<Tick> marks;
  std::string label;  ///< The axis's, with the power of ten that the marks leave out.
};

/// Up to about `most` marks at multiples of 1, 2 or 5 times a power of ten.
Ticks choose_ticks(const Axis& axis, double most);

}  // namespace backsolve::plot
