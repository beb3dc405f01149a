#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/infrared/radiance_scale.hpp>
#include <backsolve/restore/deconvolve.hpp>

/// From files to the values that a network takes, alike in training and after it.
namespace backsolve::learned {

/// The input with its main variable in `units`, if both are known. A camera's signal becomes temperatures by its own
/// settings. `whose` names the owner of those units in the message for others.
Dataset in_units(Dataset input, const std::string& units, const std::string& whose, Report& report);

struct CameraOptions {
  bool is_apparent = false;         ///< Unmarked temperatures are those of a black body.
  std::string units;                ///< Of those, where the file has none.
  std::optional<double> reflected;  ///< In kelvin.

  [[nodiscard]] bool is_given() const { return is_apparent || !units.empty() || reflected; }
};

/// What surfaces send beyond what they would at the temperature that they mirror, behind no air or window.
struct ExcessRadiance {
  ExcessRadiance(const Dataset& input, const CameraOptions& options, Report& report);

  /// The same for black bodies of these temperatures.
  [[nodiscard]] Variable of_black_bodies(const Variable& temperatures) const;
  /// The way back, for radiances and their standard deviations.
  [[nodiscard]] std::vector<Variable> temperatures(const Variable& excess, const Variable& spread,
                                                   Report& report) const;

  Dataset apparent;  ///< The temperatures that black bodies would need.
  infrared::RadianceScale scale;
  double reflected;
  Variable values;
};

/// One delay-and-sum map, of a line or of a band.
struct BeamMap {
  explicit BeamMap(const Dataset& input);

  /// (source, point): the maps of unit sources at these points, which are spread evenly over a band.
  [[nodiscard]] Array point_spreads(std::span<const std::size_t> sources) const;

  restore::SoundMaps maps;
  Variable unclipped;  ///< (1, point)
};

}  // namespace backsolve::learned
