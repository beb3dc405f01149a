#pragma once

#include <backsolve/equation/domain.hpp>
#include <backsolve/pinn/loss.hpp>
#include <backsolve/pinn/sizes.hpp>

namespace backsolve::pinn {

/// Statements that hold at the same points: all the equations, one condition, or the handover from the window before.
struct Group {
  std::string text;
  Formulas formulas;
  std::optional<equation::Condition> place;  ///< None for the equations.
  bool is_handover = false;
  Vector least_sizes = {};  ///< Unknowns that shrink must not make a statement count without limit.
  Vector sizes = {};        ///< What a residual is measured against.
};

/// How well a solution keeps the statements of a group, relative to their sizes.
struct Misses {
  double mean_square = 0;
  double mean = 0;
};

/// The points at which a window's equations and conditions are checked and enforced.
class Collocation {
 public:
  /// `previous` is the solution of the window before, and must outlive this.
  Collocation(const Layout& layout, const Solution& solution, const Solution* previous);

  /// Some points of a group, spread evenly.
  [[nodiscard]] Matrix sample(const Group& group, Index count, std::size_t draw = 0) const;

  /// A handover is measured against the smaller of its two sides.
  [[nodiscard]] Sizes sizes(const Group& group, const Solution& solution, const Matrix& points) const;
  /// The factor on each point's residuals that undoes the crowding of points at the start of a logarithmic time.
  [[nodiscard]] Vector stretches(const Group& group, const Matrix& points) const;

  /// Draws a pool of new points for each group, several times as many as `choose` will take from it.
  void refresh(Index interior_count, std::size_t draw);
  [[nodiscard]] Matrix first_points(const Group& group, Index count) const;
  /// On the pools. Points at which a statement has no value, as 1/x at 0, do not count.
  std::vector<Misses> check(const Solution& solution, nn::Budget& budget);
  /// For each group, points that are denser where the last check found large residuals. Their weights undo that, so the
  /// sum of squares still estimates the group's mean square.
  [[nodiscard]] std::vector<Rows> choose() const;

  std::vector<Group> groups;
  std::vector<double> densities;  ///< For each group, a factor on its usual number of points.

 private:
  struct Pool {
    Index wanted = 0;
    Matrix points;
    Matrix targets;
    Vector stretches;
    Vector misses;
  };

  [[nodiscard]] bool is_stretched(const Group& group) const;

  const Layout& layout_;
  std::size_t time_;
  nn::InputRange span_;  // in time
  equation::Domain domain_;
  const Solution* previous_;
  std::vector<Pool> pools_;
};

}  // namespace backsolve::pinn
