#pragma once

#include <backsolve/plot/figure.hpp>

namespace backsolve::plot {

struct PageOptions {
  /// Of each panel's plotting area, in millimetres. Text keeps its size. Default: by the number of panels.
  std::optional<double> panel_width;
  double dots_per_inch = 200;
};

/// The bytes of the figure as `png`, `svg` or `pdf`.
std::string render(const Figure& figure, const std::string& format, const PageOptions& options);

}  // namespace backsolve::plot
