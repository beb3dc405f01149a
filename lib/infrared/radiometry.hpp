#pragma once

#include <backsolve/core/attributes.hpp>
#include <backsolve/infrared/emissivity.hpp>

#include <span>

namespace backsolve::infrared {

/// Cameras state their noise in kelvin on a scene of this temperature.
inline constexpr double noise_reference_temperature = 303.15;

/// The signal U of a black body at T kelvin: R1 / (R2·(exp(B/T) − F)) − O for a camera, or Tⁿ in the power law.
struct Response {
  double exponent = 0;  ///< Above zero selects the power law.
  double r1 = 1e6;      ///< The defaults are a long-wave camera.
  double r2 = 1;
  double b = 1430;
  double f = 1;
  double o = 0;

  /// From the attributes `response` and `planck_*` or `exponent`; those that are absent keep their defaults.
  static Response from(const Attributes& attributes);
  void store(Attributes& attributes) const;

  /// In place, with their standard deviations unless there are none. What has no counterpart becomes NaN.
  void to_signals(std::span<double> kelvins, std::span<double> spreads) const;
  void to_temperatures(std::span<double> signals, std::span<double> spreads) const;

  /// U, which is that of no radiation at absolute zero, and dU/dT.
  [[nodiscard]] double signal(double kelvin) const;
  [[nodiscard]] double slope(double kelvin) const;
};

/// What a run of pixels looks at.
struct Surfaces {
  std::span<const double> emissivity;
  std::span<const double> emissivity_std;
  double reflected_std = 0;
};

/// From a surface's temperature T and emissivity ε to the signal behind the air and a window:
///
///     S = τw·[τ·(ε·U(T) + (1 − ε)·U(Treflected)) + (1 − τ)·U(Tair)] + (1 − τw)·U(Twindow)
class Radiometry {
 public:
  /// From the attributes of a `radiometry` stage; see backsolve-files(5). Fails on settings that are not physical.
  explicit Radiometry(const Attributes& settings);

  [[nodiscard]] const Response& response() const { return response_; }
  [[nodiscard]] double emissivity() const { return emissivity_; }
  /// The settings with every default filled in.
  [[nodiscard]] const Attributes& settings() const { return settings_; }

  /// As in `Response`. Without emissivities, the stored one holds.
  void to_signals(std::span<double> kelvins, std::span<double> spreads,
                  std::span<const double> emissivities = {}) const;
  void to_temperatures(std::span<double> signals, std::span<double> spreads, const Surfaces& surfaces) const;

  /// "emissivity 0.95, reflected 20 C, ..."; `has_map` if a map, `stated` or stored, replaces the one emissivity.
  [[nodiscard]] std::string describe(const PixelShares& stated, bool has_map) const;

 private:
  Attributes settings_;
  Response response_;
  double emissivity_;
  double air_transmission_;
  double transmission_;  // of air and window together
  double reflected_;     // U(Treflected)
  double reflected_slope_;
  double path_;  // what air and window emit
};

/// The attributes that describe the camera itself, not the scene, among `settings`.
Attributes camera_constants(const Attributes& settings);

/// `settings` with `overrides` on top. A new response replaces the old one whole.
Attributes overridden(Attributes settings, const Attributes& overrides);

}  // namespace backsolve::infrared
