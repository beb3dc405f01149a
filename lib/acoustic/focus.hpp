#pragma once

#include <backsolve/acoustic/geometry.hpp>

namespace backsolve::acoustic {

/// Where a beamformer looks: a grid in space or of directions, or a list of points.
struct Focus {
  Dataset coordinates;  ///< Along the axes, and as scalars.
  Names axes;           ///< Slowest first.
  Shape shape;

  /// A grid of x, y and z, or of azimuth and elevation in degrees, with a range unless they are in the far field.
  static Focus on_grid(const Grid& grid);
  static Focus at_points(const Points& points);
  /// Of the last axes of a map's variable.
  static Focus of_map(const Dataset& map, const Variable& values, std::size_t leading_axes);

  [[nodiscard]] bool is_of_directions() const { return coordinates.find("azimuth") != nullptr; }
  [[nodiscard]] bool is_list() const { return axes == Names{"point"}; }
  /// One coordinate of every point, in the order of a map's values.
  [[nodiscard]] std::vector<double> along(const std::string& name) const;
  [[nodiscard]] Points points() const;
};

}  // namespace backsolve::acoustic
