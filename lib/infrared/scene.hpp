#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/frames.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/infrared/radiometry.hpp>

#include <cstdint>
#include <functional>
#include <optional>

namespace backsolve::infrared {

/// What the user says of a scene and its camera. It overrides what a file says.
struct SceneOptions {
  Attributes settings;  ///< Under the names of a `radiometry` stage.
  std::optional<Variable> emissivity_map;
  std::string units;  ///< Of temperatures in the input.
};

/// What infrared data is, from its attribute `quantity`.
enum class Quantity : std::uint8_t { signal, apparent, true_temperature, unmarked };
Quantity quantity_of(const Dataset& dataset, const Variable& variable);

/// From the variable's temperatures to kelvin: by `stated` units, else its own. Fails if there are neither.
UnitConversion to_kelvin(const Variable& variable, const std::string& stated);

/// A map's values, which must be in (0, 1] and have the given extent.
std::vector<double> read_emissivity_map(const Variable& map, Extent extent);

/// A slab's values as `type`, after `convert(values, first)` has changed runs of them in place, on all threads.
/// `first` is the position of the run's first value in the slab.
Array convert_pixels(const Array& slab, Type type, const std::function<void(std::span<double>, std::size_t)>& convert);

}  // namespace backsolve::infrared
