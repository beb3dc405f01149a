#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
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

std::vector<double> read_emissivity_map(const Variable& map, Extent extent) {
  if (frame_extent(map) != extent || map.size() != extent.size()) {
    fail("the emissivity map is {}, and the picture {}", describe(map.shape), describe(extent.shape()));
  }
  std::vector<double> values = map.numbers();
  const auto bad = std::ranges::find_if_not(values, [](double value) { return value > 0 && value <= 1; });
  if (bad != values.end()) {
    fail("the emissivity map holds {:.4g} at {}; emissivity is above 0 and at most 1", *bad,
         map.describe_position(static_cast<std::size_t>(bad - values.begin())));
  }
  return values;
}

Array convert_pixels(const Array& slab, Type type, const std::function<void(std::span<double>, std::size_t)>& convert) {
  constexpr std::size_t run = 2048;
  const Array flat = slab.reshaped({slab.size()});
  Array result(type, slab.shape());
  parallel_ranges(flat.size(), run, [&](Range range) {
    const Array work(Type::float64, {run});
    for (std::size_t first = range.begin; first < range.end; first += run) {
      const Array values = work.rows(0, std::min(run, range.end - first));
      values.assign(0, flat.rows(first, values.size()).as(Type::float64));
      convert(values.values<double>(), first);
      result.assign(first, values.as(type));
    }
  });
  return result;
}

}  // namespace backsolve::infrared
