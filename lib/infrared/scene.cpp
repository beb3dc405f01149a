#include <backsolve/core/error.hpp>
#include <backsolve/infrared/scene.hpp>

namespace backsolve::infrared {

Quantity quantity_of(const Dataset& dataset, const Variable& variable) {
  const Attributes& holder = variable.attributes.contains("quantity") ? variable.attributes : dataset.attributes;
  return static_cast<Quantity>(index_of({"signal", "apparent", "true"}, holder.text("quantity")));
}

UnitConversion to_kelvin(const Variable& variable, const std::string& stated) {
  const std::string units = stated.empty() ? variable.units() : stated;
  if (units.empty()) fail("the temperatures have no unit; add --units C, K or F");
  if (!is_temperature_unit(units)) fail("'{}' is in {}, not a temperature", printable(variable.name), printable(units));
  return unit_conversion(units, "K");
}

}  // namespace backsolve::infrared
