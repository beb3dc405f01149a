#pragma once

#include <backsolve/acoustic/geometry.hpp>

#include <span>

namespace backsolve::acoustic {

/// A map's grid with points added between its own, for sources to sit on. A source between points that are far apart
/// for the beam would be taken for several, with too much power in all.
class FinerGrid {
 public:
  /// Steps become at most `longest_step`, as far as five times finer and a few hundred thousand points allow.
  FinerGrid(const Points& points, const Shape& shape, double longest_step);

  [[nodiscard]] const Points& points() const { return points_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }

  /// Shares each power out among the map's points around it, which keeps sums and centroids.
  void gather(std::span<const float> fine, std::span<float> coarse) const;

 private:
  /// Calls `visit(point of the map, its share)` for the corners around a point of this grid.
  template <class Visit>
  void for_each_corner(std::size_t point, const Visit& visit) const;

  Shape coarse_;
  Shape factors_;
  Shape shape_;
  Points points_;
};

}  // namespace backsolve::acoustic
