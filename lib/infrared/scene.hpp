#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/frames.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/infrared/emissivity.hpp>
#include <backsolve/infrared/radiometry.hpp>

#include <cstdint>
#include <optional>

namespace backsolve::infrared {

/// What the user says of a scene and its camera. It overrides what a file says.
struct SceneOptions {
  Attributes settings;  ///< Under the names of a `radiometry` stage.
  PixelShares emissivity;
  std::string units;  ///< Of temperatures in the input.
};

/// What infrared data is, from its attribute `quantity`.
enum class Quantity : std::uint8_t { signal, apparent, true_temperature, unmarked };
Quantity quantity_of(const Dataset& dataset, const Variable& variable);

/// From the variable's temperatures to kelvin: by `stated` units, else its own. Fails if there are neither.
UnitConversion to_kelvin(const Variable& variable, const std::string& stated);

}  // namespace backsolve::infrared
