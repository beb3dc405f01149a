#pragma once

#include <backsolve/core/frames.hpp>
#include <backsolve/core/number.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

/// What a picture shows, apart from how it is drawn.
namespace backsolve::plot {

enum class Colours : std::uint8_t { viridis, inferno, grey, diverging };
inline const Names colour_names{"viridis", "inferno", "grey", "diverging"};

struct Axis {
  std::string label;
  /// From the left or bottom end to the other; `high` may be the smaller.
  Interval range;
  bool has_ticks = true;
  bool whole_ticks = false;
};

/// Cells of 0xAARRGGBB from the top left, which fill a panel.
struct Backdrop {
  Extent extent;
  std::vector<std::uint32_t> cells;
};

/// A map over a backdrop covers only these ranges of the axes.
struct Underlay {
  std::shared_ptr<const Backdrop> backdrop;
  Interval x;
  Interval y;
  double opacity;
};

/// Evenly spaced values that fill the panel. Row 0 is at the bottom, and NaN is left blank.
struct Map {
  Extent extent;
  std::vector<double> values;
  Axis scale;
  Colours colours = Colours::viridis;
  /// With one, values below the scale are left out too.
  std::optional<Underlay> underlay = {};
};

struct Curve {
  std::string label;
  std::vector<double> x;
  std::vector<double> y;
  std::vector<double> spread;  ///< Standard deviations, drawn as ±2; or empty.
  bool as_points = false;
};

struct Panel {
  std::string title;
  Axis x;
  Axis y;
  double aspect = 0.68;  ///< Height over width.
  std::optional<Map> map;
  std::vector<Curve> curves;
};

struct Figure {
  std::string title;
  std::vector<Panel> panels;
};

}  // namespace backsolve::plot
