#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/infrared/invert.hpp>
#include <backsolve/inverse/imaging.hpp>

#include <mutex>

namespace backsolve::infrared {
namespace {

/// How temperatures in the input came from the signal; nothing if the input is the signal.
std::optional<Radiometry> earlier_conversion(Quantity quantity, const Attributes& settings,
                                             const InvertOptions& options) {
  const bool explained = options.apparent || !options.exported.empty();
  if (quantity == Quantity::true_temperature) {
    fail(
        "these are true temperatures already, and correcting twice would spoil them; start from the camera's "
        "file");
  }
  if (options.apparent && !options.exported.empty()) fail_usage("--apparent contradicts the --exported-* options");
  if (quantity != Quantity::unmarked && !options.exported.empty())
    fail("it says what it is, so --exported-* does not apply");
  if (quantity == Quantity::signal) {
    if (options.apparent) fail("it is a camera's signal, so --apparent does not apply");
    return std::nullopt;
  }
  if (quantity == Quantity::unmarked && !explained) {
    fail(
        "it does not say whether its temperatures are corrected. Add --apparent if they were exported with "
        "emissivity 1 "
        "and distance 0, or else the settings of the export (--exported-emissivity 0.95 --exported-reflected "
        "20C)");
  }
  return Radiometry(overridden(camera_constants(settings), options.exported));
}

/// One value, or one per pixel. A map of the scene is averaged as the picture was.
std::vector<double> emissivities(const Dataset& input, const Variable& picture, const SceneOptions& scene,
                                 const Radiometry& radiometry) {
  const Stage* stage = input.stage("radiometry");
  const Variable* stored =
      stage != nullptr && !scene.settings.contains("emissivity") ? stage->find("emissivity_map") : nullptr;
  const Variable* map = scene.emissivity_map ? &*scene.emissivity_map : stored;
  if (map == nullptr) return {radiometry.emissivity()};
  const Extent extent = frame_extent(picture);
  inverse::Optics optics = inverse::Optics::of(input, extent);
  if (frame_extent(*map) != optics.scene || optics.decimation == 1) return read_emissivity_map(*map, extent);
  optics.psf.reset();
  std::vector<double> averaged(extent.size());
  inverse::imaging_operator<double>(optics)->apply(read_emissivity_map(*map, optics.scene), averaged);
  return averaged;
}

struct Tally {
  std::mutex lock;
  Interval range{infinity, -infinity};
  std::size_t without_temperature = 0;
};

}  // namespace

Dataset true_temperature(const Dataset& input, const InvertOptions& options, Report& report) {
  const Variable measured = input.main();
  if (!is_real(measured.type) || measured.rank() > 1) frame_extent(measured);
  const Quantity quantity = quantity_of(input, measured);
  const Stage* stage = input.stage("radiometry");
  const Attributes stored = stage != nullptr ? stage->attributes : camera_constants(measured.attributes);
  const Attributes settings = overridden(stored, options.scene.settings);
  const std::optional<Radiometry> earlier = earlier_conversion(quantity, settings, options);
  if (!earlier && !settings.contains("response")) fail("the signal has lost its camera's constants; add --camera FILE");
  // What the user leaves open is as it was in the export.
  const Radiometry radiometry(overridden(options.exported, settings));
  const std::vector<double> emissivity = emissivities(input, measured, options.scene, radiometry);

  const UnitConversion kelvin = earlier ? to_kelvin(measured, options.scene.units) : UnitConversion{};
  std::string units = "degC";
  for (const std::string& choice :
       {earlier ? measured.units() : settings.text("temperature_units"), options.scene.units, options.output_units}) {
    if (!choice.empty()) units = canonical_unit(choice);
  }
  const UnitConversion from_kelvin = unit_conversion("K", units);
  const Type type = floating_type(measured.type);
  const auto tally = std::make_shared<Tally>();

  Variable temperature =
      measured.mapped(type, [=, row_size = measured.row_size()](std::size_t first_row, const Array& slab) {
        return convert_pixels(slab, type, [&](std::span<double> values, std::size_t first) {
          Interval range{infinity, -infinity};
          std::size_t lost = 0;
          std::size_t pixel = (first_row * row_size + first) % emissivity.size();
          for (double& value : values) {
            double signal = value;
            if (earlier) signal = kelvin(value) > 0 ? earlier->signal(kelvin(value), earlier->emissivity()) : missing;
            const double result = from_kelvin(radiometry.temperature(signal, emissivity[pixel]));
            if (++pixel == emissivity.size()) pixel = 0;
            lost += std::isnan(result) && !std::isnan(value) ? 1 : 0;
            range = {std::min(range.low, result), std::max(range.high, result)};
            value = result;
          }
          const std::scoped_lock lock(tally->lock);
          tally->range = {std::min(tally->range.low, range.low), std::max(tally->range.high, range.high)};
          tally->without_temperature += lost;
        });
      });
  temperature.name = "temperature";
  temperature.attributes = {{"units", units}, {"quantity", "true"}};
  radiometry.response().store(temperature.attributes);  // for turning it into radiance again, to deconvolve

  report.note("{}", radiometry.describe(emissivity.size() > 1));
  report.note_later([=] {
    if (tally->range.low > tally->range.high) return std::string("no pixel has a temperature; check the settings");
    std::string found = fmt::format("{} from {:.5g} to {:.5g} {}", describe(measured.shape), tally->range.low,
                                    tally->range.high, units);
    if (tally->without_temperature == 0) return found;
    return found + fmt::format("; {} darker than the surroundings alone would make them, and so NaN",
                               counted(tally->without_temperature, "pixel"));
  });
  Dataset result = input.derived(temperature);
  result.attributes.erase("quantity");
  result.remove_stage("radiometry");
  return result;
}

}  // namespace backsolve::infrared
