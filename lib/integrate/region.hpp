#pragma once

#include <backsolve/integrate/evolution.hpp>
#include <backsolve/numeric/matrix.hpp>

namespace backsolve::integrate {

/// A condition on one end of an axis. It takes the place of its component's equation there.
struct Wall {
  std::size_t axis = 0;
  bool is_high = false;
  std::size_t component = 0;
  equation::Expression residual = 0;
  bool is_implied = false;
};

/// The box in space of an evolution, with its conditions.
struct Region {
  /// An axis that has no range in the problem takes it from `seen`, widened to the places of the conditions.
  explicit Region(const Evolution& evolution, const std::vector<Interval>& seen = {});

  [[nodiscard]] bool is_periodic() const;
  /// (point, formula), for formulas in the coordinates alone. Points beyond a period are taken back into it.
  [[nodiscard]] Matrix evaluate(const equation::Expressions& formulas, Matrix points, double time) const;

  /// The walls that the equations need and the problem lacks. Each has as its residual the derivative that it could
  /// fix.
  [[nodiscard]] std::vector<Wall> open_walls(const Evolution& evolution) const;
  /// Fails unless there are as many conditions as the equations need.
  void require_walls(const Evolution& evolution) const;

  std::vector<equation::CoordinateRange> axes;
  std::vector<Wall> walls;
};

}  // namespace backsolve::integrate
