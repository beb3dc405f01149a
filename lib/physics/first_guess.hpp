#pragma once

#include <backsolve/integrate/evolution.hpp>
#include <backsolve/physics/smoother.hpp>

namespace backsolve::physics {

/// Smoothed fields at some points in space and time.
struct FieldSample {
  Matrix points;  ///< (rows, t and space)
  /// A jet's values there, after `in_time` more derivatives by time, with `order` as its fractional one. Inputs are
  /// asked for as further components. Nothing if it is not known.
  std::function<std::optional<Vector>(const integrate::Jet& jet, int in_time, double order)> values;
};

/// Each observed field of some snapshots, smoothed in space and time.
class WindowSmoother {
 public:
  WindowSmoother(const integrate::Evolution& evolution, Snapshots window);

  /// For a component that is observed, or is a time derivative of one that is.
  [[nodiscard]] std::optional<Vector> at(const integrate::Jet& jet, int in_time, const Matrix& points) const;
  /// At the inner ones of the observations. It refers to this smoother.
  [[nodiscard]] FieldSample sample() const;

  std::vector<std::optional<Smoother>> fields;

 private:
  const integrate::Evolution& evolution_;
  bool is_pair_;
};

/// The bounds of each coefficient, within which a fractional order is kept too.
std::vector<Interval> coefficient_bounds(const integrate::Evolution& evolution);

struct FirstGuesses {
  std::vector<Vector> lambdas;  ///< In the order to try them.
  Vector scales;                ///< The change of each that would alter the rates by as much as they are.
};

/// Starting values for λ, at any scale and with no help from the user.
///
/// The first matches the equations' rates to those of the smoothed fields. Coefficients that enter linearly follow by
/// least squares; the others are searched over 48 orders of magnitude. Later ones set the linear coefficients to zero,
/// and to multiples of the match. A guess of the user's comes before all of them.
FirstGuesses first_guesses(const integrate::Evolution& evolution, const FieldSample& sample);

}  // namespace backsolve::physics
