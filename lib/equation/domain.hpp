#pragma once

#include <backsolve/equation/evaluator.hpp>
#include <backsolve/equation/problem.hpp>
#include <backsolve/numeric/matrix.hpp>

namespace backsolve::equation {

inline bool is_space(char coordinate) { return coordinate >= 'x' && coordinate <= 'z'; }

/// Which points lie outside a problem's regions, or the ranges that are not periodic, by more than `margin` times the
/// size of the box. They have a column for each coordinate.
Eigen::Array<bool, Eigen::Dynamic, 1> outside(const Problem& problem, const std::string& coordinates,
                                              const Matrix& points, double margin);

/// A box, cut by a problem's regions. Points are rows with a column for each coordinate. They are spread evenly, and so
/// is any first part of them.
class Domain {
 public:
  /// A coordinate that has no range in the problem takes it from `seen`, widened to the places of the conditions.
  Domain(const Problem& problem, const std::string& coordinates, const std::vector<Interval>& seen);

  /// A few lie on the faces of the box. Different `draw`s give different points.
  [[nodiscard]] Matrix interior(Index count, std::size_t draw = 0) const;
  /// Where a condition holds, about as far apart as `interior_count` points of the interior.
  [[nodiscard]] Matrix at(const Condition& condition, Index interior_count) const;
  /// How many points that takes.
  [[nodiscard]] Index count_at(const Condition& condition, Index interior_count) const;
  /// Up to `count` points where a condition holds, far more quickly. On a boundary they are less even.
  [[nodiscard]] Matrix scattered_at(const Condition& condition, Index count, std::size_t draw) const;

 private:
  [[nodiscard]] Vector widths() const;
  /// One for each coordinate along which a condition's boundary is sought.
  [[nodiscard]] Vector movable(const Condition& condition) const;
  [[nodiscard]] bool contains(const Vector& point) const;
  [[nodiscard]] Matrix scatter(const std::map<char, double>& place, Index count, std::size_t draw) const;
  /// The direction in which one region's level rises fastest, in a box of sides `reach`.
  [[nodiscard]] Vector outwards(const Vector& point, const Vector& reach, std::size_t region) const;
  /// Walks from a point along a direction to the boundary. False if it leaves through a periodic side, or through any
  /// side when only an edge will do.
  bool walk_out(Vector& point, const Vector& direction, bool to_edge) const;

  std::string coordinates_;
  std::vector<CoordinateRange> ranges_;
  std::size_t region_count_;
  Evaluator regions_;
};

}  // namespace backsolve::equation
