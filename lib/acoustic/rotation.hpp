#pragma once

#include <backsolve/acoustic/geometry.hpp>
#include <backsolve/core/number.hpp>

#include <complex>

namespace backsolve::acoustic {

/// Turning about a line along z, from +x towards +y.
struct Rotation {
  double rpm = 0;
  Point hub{};

  [[nodiscard]] bool turns() const { return rpm != 0; }
  [[nodiscard]] double radius(const Point& point) const { return std::hypot(point[0] - hub[0], point[1] - hub[1]); }
  [[nodiscard]] double speed_at(double radius) const { return std::abs(rpm) * pi / 30 * radius; }
  [[nodiscard]] std::complex<double> turn(double seconds) const { return std::polar(1.0, rpm * pi / 30 * seconds); }
  /// Where a point has come to since time zero.
  [[nodiscard]] Point at(const Point& point, double seconds) const {
    const std::complex<double> offset = turn(seconds) * std::complex(point[0] - hub[0], point[1] - hub[1]);
    return {hub[0] + offset.real(), hub[1] + offset.imag(), point[2]};
  }
};

}  // namespace backsolve::acoustic
