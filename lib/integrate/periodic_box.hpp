#pragma once

#include <backsolve/core/number.hpp>
#include <backsolve/integrate/etdrk4.hpp>
#include <backsolve/numeric/matrix.hpp>

#include <vector>

namespace backsolve::integrate {

constexpr Index weight_count(std::size_t modes) { return static_cast<Index>(2 * modes - 1); }

/// A period in x. A real function on it is u(x) = û₀ + 2 Re Σ_{k>0} û_k·exp(2πik (x − origin) / length).
struct PeriodicBox {
  double origin = 0;
  double length = 1;
  /// The last part of the period, which only joins the two ends of an interval that is not periodic.
  double gap = 0;

  [[nodiscard]] double wavenumber(std::size_t mode) const { return 2 * pi * static_cast<double>(mode) / length; }
  [[nodiscard]] Complex phasor(double x) const { return std::polar(1.0, 2 * pi * (x - origin) / length); }

  /// The x that formulas see at `count` even points. Across the gap it returns smoothly to the origin.
  [[nodiscard]] std::vector<double> formula_positions(std::size_t count) const;

  /// (points, weights): a series has the mean, then a cosine and a sine per mode.
  [[nodiscard]] Matrix basis(std::span<const double> points, Index weights) const;
  /// The same for the real and imaginary part of each mode.
  [[nodiscard]] Matrix mode_basis(std::span<const double> points, std::size_t modes) const;

  /// The function's values at any points.
  [[nodiscard]] std::vector<double> evaluate(std::span<const Complex> modes, std::span<const double> points) const;
};

}  // namespace backsolve::integrate
