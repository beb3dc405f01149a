#pragma once

#include <backsolve/core/number.hpp>
#include <backsolve/integrate/etdrk4.hpp>

#include <vector>

namespace backsolve::integrate {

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

  /// The function's values at any points.
  [[nodiscard]] std::vector<double> evaluate(std::span<const Complex> modes, std::span<const double> points) const;
};

}  // namespace backsolve::integrate
