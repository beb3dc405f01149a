#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/numeric/matrix.hpp>

/// What every tool that estimates coefficients says of them.
namespace backsolve::equation {

struct Estimates {
  Names names;
  Vector values;
  Vector errors;

  /// The columns parameter, estimate, std.
  [[nodiscard]] Dataset table() const;

  /// Doubts the coefficients that trade off against each other perfectly, or that have no effect. `alone` is the error
  /// of each, were all the others known.
  void check_separation(const Vector& alone, Report& report) const;
};

}  // namespace backsolve::equation
