#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/infrared/scene.hpp>

namespace backsolve::infrared {

struct InvertOptions {
  SceneOptions scene;
  bool apparent = false;  ///< Unmarked temperatures are those of a black body, with no air or window.
  Attributes exported;    ///< Or else: the settings under which other software corrected them.
  /// Unmarked numbers are counts: a temperature is offset + scale · count, in kelvin unless the scene has units.
  std::optional<double> scale;
  std::optional<double> offset;
  std::string output_units;
  double emissivity_std = 0;
  PixelShares emissivity_stds;
  double reflected_std = 0;  ///< In kelvin.
};

/// True temperatures from a camera's signal or from apparent temperatures. It undoes the model's `radiometry` stage,
/// and refuses data that is already corrected. A pixel that no temperature explains becomes NaN. The input's standard
/// deviation and the stated ones are carried through to first order, as independent errors.
Dataset true_temperature(const Dataset& input, const InvertOptions& options, Report& report);

}  // namespace backsolve::infrared
