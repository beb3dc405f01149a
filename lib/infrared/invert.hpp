#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/infrared/scene.hpp>

namespace backsolve::infrared {

struct InvertOptions {
  SceneOptions scene;
  bool apparent = false;  ///< Unmarked temperatures are those of a black body, with no air or window.
  Attributes exported;    ///< Or else: the settings under which other software corrected them.
  std::string output_units;
};

/// True temperatures from a camera's signal or from apparent temperatures. It undoes the model's `radiometry` stage,
/// and refuses data that is already corrected. A pixel that no temperature explains becomes NaN.
Dataset true_temperature(const Dataset& input, const InvertOptions& options, Report& report);

}  // namespace backsolve::infrared
