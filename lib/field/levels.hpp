#pragma once

#include <backsolve/core/units.hpp>
#include <backsolve/core/variable.hpp>

#include <cmath>

namespace backsolve::field {

/// How a power of sound becomes decibels: re 20 µPa if it is calibrated, else relative to the maximum.
struct LevelScale {
  double reference;
  bool calibrated;
  std::string weighting;

  static bool applies_to(const Variable& variable) {
    return variable.attributes.text("quantity").ends_with("_power") || canonical_unit(variable.units()) == "Pa^2";
  }

  LevelScale(const Variable& variable, double maximum)
      : reference(maximum),
        calibrated(canonical_unit(variable.units()) == "Pa^2"),
        weighting(variable.attributes.text("weighting")) {
    if (calibrated) reference = reference_power;
  }

  [[nodiscard]] double operator()(double power) const { return 10 * std::log10(std::max(power, 0.0) / reference); }
  [[nodiscard]] std::string units() const {
    return (weighting.empty() ? "dB" : "dB(" + weighting + ")") + (calibrated ? " re 20 µPa" : " re maximum");
  }
};

}  // namespace backsolve::field
