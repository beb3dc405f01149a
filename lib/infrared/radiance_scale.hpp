#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/infrared/scene.hpp>

namespace backsolve::infrared {

/// Optics blur radiance, not temperature. This converts between the two, with radiance in units of what one kelvin
/// adds at 30 °C, so that noise and weights mean much the same for both.
struct RadianceScale {
  Response response;
  UnitConversion kelvin;
  double per_kelvin = response.slope(noise_reference_temperature);

  /// For a variable that is marked as apparent or true temperatures.
  static std::optional<RadianceScale> of(const Dataset& dataset, const Variable& variable);

  /// NaN at absolute zero and below.
  void to_radiances(std::span<double> values) const;
  [[nodiscard]] double radiance(double temperature) const;
  [[nodiscard]] Variable radiances(const Variable& temperatures) const;

  /// The way back for radiances, then their standard deviations and further radiances if there are any. The report
  /// counts those that have no temperature.
  [[nodiscard]] std::vector<Variable> temperatures(std::vector<Variable> radiances, Report& report) const;
  /// Small differences of radiance at 30 °C, in the temperatures' unit.
  [[nodiscard]] Variable differences(const Variable& radiances) const;
};

}  // namespace backsolve::infrared
