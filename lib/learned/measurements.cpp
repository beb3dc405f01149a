#include <backsolve/core/error.hpp>
#include <backsolve/infrared/invert.hpp>
#include <backsolve/infrared/pixel_runs.hpp>
#include <backsolve/learned/measurements.hpp>
#include <backsolve/numeric/vector_math.hpp>

namespace backsolve::learned {
namespace {

Variable converted(const Variable& variable, UnitConversion conversion) {
  return infrared::convert_pixels(variable, Type::float64, [=](std::span<double> values, std::size_t /*first*/) {
    infrared::change_units(conversion, values, {});
  });
}

/// The conversion's own summary would count each reading of a pixel, so only its doubts are passed on.
Dataset quiet_temperatures(const Dataset& input, const infrared::InvertOptions& options, Report& report) {
  const auto own = std::make_shared<Report>();
  Dataset temperatures = infrared::true_temperature(input, options, *own);
  if (!own->status().empty()) report.doubt(own->status());
  const Variable main = temperatures.main();
  temperatures.put_main(main.mapped(main.type, [own](std::size_t /*first*/, const Array& slab) { return slab; }));
  return temperatures;
}

infrared::InvertOptions as_black_bodies(const CameraOptions& options) {
  infrared::InvertOptions invert;
  invert.scene.settings["emissivity"] = 1.0;
  invert.apparent = options.is_apparent;
  invert.scene.units = options.units;
  return invert;
}

double reflected_kelvin(const Dataset& input, const CameraOptions& options) {
  const Stage* stage = input.stage("radiometry");
  const infrared::Radiometry radiometry(stage != nullptr ? stage->attributes : Attributes());
  return options.reflected.value_or(radiometry.settings().required_number("reflected_temperature"));
}

}  // namespace

Dataset in_units(Dataset input, const std::string& units, const std::string& whose, Report& report) {
  Variable main = input.main();
  if (is_temperature_unit(units) && infrared::quantity_of(input, main) == infrared::Quantity::signal) {
    infrared::InvertOptions options;
    options.output_units = units;
    return quiet_temperatures(input, options, report);
  }
  const std::string own = canonical_unit(main.units());
  if (own.empty() || units.empty() || own == canonical_unit(units)) return input;
  try {
    main = converted(main, unit_conversion(own, units));
  } catch (const Error&) {
    fail("'{}' is in {}, and {} in {}", printable(main.name), printable(own), whose, printable(units));
  }
  main.attributes["units"] = units;
  main.attributes.erase("saturation");
  input.put_main(main);
  return input;
}

ExcessRadiance::ExcessRadiance(const Dataset& input, const CameraOptions& options, Report& report)
    : apparent(quiet_temperatures(input, as_black_bodies(options), report)),
      scale(*infrared::RadianceScale::of(apparent, apparent.main())),
      reflected(scale.radiance((reflected_kelvin(input, options) - scale.kelvin.offset) / scale.kelvin.scale)),
      values(of_black_bodies(apparent.main())) {}

Variable ExcessRadiance::of_black_bodies(const Variable& temperatures) const {
  infrared::RadianceScale own = scale;
  if (!temperatures.units().empty()) own.kelvin = infrared::to_kelvin(temperatures, "");
  return converted(own.radiances(temperatures), {1, -reflected});
}

std::vector<Variable> ExcessRadiance::temperatures(const Variable& excess, const Variable& spread,
                                                   Report& report) const {
  const auto add = [more = reflected](std::span<double> radiances, std::size_t /*first*/) {
    infrared::change_units({1, more}, radiances, {});
  };
  return scale.temperatures({infrared::convert_pixels(excess, excess.type, add), spread}, report);
}

BeamMap::BeamMap(const Dataset& input) : maps(restore::SoundMaps::of(input)) {
  const Variable power = input.main();
  const std::size_t size = maps.points.size();
  if (power.size() != size)
    fail("it has {} maps, and a network serves one line or band; give beamform one frequency, or --sum",
         power.size() / size);
  std::vector<double> values = checked_finite(power).numbers();
  const Variable offsets =
      input.stage("beamformer")->at("line_offset").reshaped({"line", "point"}, {maps.lines.size(), size});
  for (std::size_t line = 0; line < maps.lines.size(); ++line)
    numeric::add_scaled<double>(1, offsets.read(line, 1).numbers(), values);
  unclipped = Variable::of(power.name, {"map", "point"}, Array::of(values, {1, size}));
  std::erase_if(maps.lines, [](double frequency) { return std::isnan(frequency); });
  if (maps.lines.empty()) fail("its band has no line");
}

Array BeamMap::point_spreads(std::span<const std::size_t> sources) const {
  constexpr std::size_t most_lines = 16;
  const std::size_t count = std::min(most_lines, maps.lines.size());
  Array mean;
  for (std::size_t k = 0; k < count; ++k) {
    const Array own = maps.point_spreads((2 * k + 1) * maps.lines.size() / (2 * count), sources);
    if (k == 0) mean = own;
    numeric::for_each_element(
        mean.size(), [share = 1 / static_cast<float>(k + 1), in = own.values<float>().data(),
                      out = mean.values<float>().data()](std::size_t i) { out[i] += share * (in[i] - out[i]); });
  }
  return mean;
}

}  // namespace backsolve::learned
