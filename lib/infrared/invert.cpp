#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/infrared/invert.hpp>
#include <backsolve/infrared/pixel_runs.hpp>
#include <backsolve/inverse/imaging.hpp>

#include <mutex>

namespace backsolve::infrared {
namespace {

/// How temperatures in the input came from the signal; nothing if the input is the signal.
std::optional<Radiometry> earlier_conversion(Quantity quantity, const Attributes& settings,
                                             const InvertOptions& options) {
  const bool explained = options.apparent || !options.exported.empty();
  if (quantity == Quantity::true_temperature)
    fail("these are true temperatures already, and correcting twice would spoil them; start from the camera's file");
  if (options.apparent && !options.exported.empty()) fail_usage("--apparent contradicts the --exported-* options");
  if (quantity != Quantity::unmarked && (!options.exported.empty() || options.scale))
    fail("it says what it is, so {} does not apply", options.scale ? "--scale" : "--exported-*");
  if (quantity == Quantity::signal) {
    if (options.apparent) fail("it is a camera's signal, so --apparent does not apply");
    return std::nullopt;
  }
  if (quantity == Quantity::unmarked && !explained) {
    fail(
        "it does not say whether its temperatures are corrected. Add --apparent if they were exported with emissivity "
        "1 "
        "and distance 0, or else the settings of the export (--exported-emissivity 0.95 --exported-reflected 20C)");
  }
  return Radiometry(overridden(camera_constants(settings), options.exported));
}

/// From the input's numbers to kelvin. Cameras store temperatures as counts of some step, and no tag says which.
UnitConversion stored_temperatures(const Variable& measured, const InvertOptions& options) {
  if (options.offset && !options.scale) fail_usage("--offset needs --scale");
  if (options.scale) {
    const UnitConversion kelvin = unit_conversion(options.scene.units.empty() ? "K" : options.scene.units, "K");
    return {kelvin.scale * *options.scale, kelvin(options.offset.value_or(0))};
  }
  if (measured.type == Type::uint16 && measured.units().empty()) {
    const double count = quantile(measured.read(0, std::min(measured.rows(), measured.slab_rows())).numbers(), 0.5);
    if (options.scene.units.empty() || count > 500) {
      fail(
          "it holds whole counts, and does not say of how many kelvin. Its median, {}, is {:.4g} C with --scale 0.04, "
          "{:.4g} C with --scale 0.01 and {:.4g} C with --scale 0.4",
          count, 0.04 * count - zero_celsius, 0.01 * count - zero_celsius, 0.4 * count - zero_celsius);
    }
  }
  return to_kelvin(measured, options.scene.units);
}

/// A map of the scene is averaged as the picture was.
EmissivityMaps emissivities_of(const Dataset& input, const Variable& picture, const SceneOptions& scene, double usual) {
  PixelShares shares = scene.emissivity;
  const Stage* stage = input.stage("radiometry");
  if (!shares.map && !scene.settings.contains("emissivity") && stage != nullptr &&
      stage->find("emissivity_map") != nullptr)
    shares.map = stage->at("emissivity_map");
  if (!shares.map) return {};
  const Extent extent = frame_extent(picture);
  const inverse::Optics optics = inverse::Optics::of(input, extent);
  return {shares, picture, [=, scene_extent = optics.scene, factor = optics.decimation](const PixelShares& own) {
            if (frame_extent(*own.map) != scene_extent || factor == 1) return emissivities(own, extent, usual);
            std::vector<double> averaged(extent.size());
            inverse::imaging_operator<double>({{}, inverse::Boundary::reflect, factor, scene_extent})
                ->apply(emissivities(own, scene_extent, usual), averaged);
            return averaged;
          }};
}

/// One, or one for each frame where a camera's settings change.
std::vector<Radiometry> radiometry_by_frame(const Stage* stage, const Attributes& stored,
                                            const InvertOptions& options) {
  std::map<std::string, std::vector<double>> changing;
  std::size_t frames = 1;
  for (const Variable& setting : stage != nullptr ? stage->variables : std::vector<Variable>{}) {
    if (!stored.contains(setting.name) || setting.size() == 0) continue;
    changing[setting.name] = setting.numbers();
    frames = std::max(frames, setting.size());
  }
  std::vector<Radiometry> all;
  all.reserve(frames);
  for (std::size_t frame = 0; frame < frames; ++frame) {
    Attributes own = stored;
    for (const auto& [name, values] : changing) own[name] = values[frame % values.size()];
    // What the user leaves open is as it was in the export.
    all.emplace_back(overridden(options.exported, overridden(own, options.scene.settings)));
  }
  return all;
}

/// Operators often leave the setting at whatever it last was, and a damaged record holds anything.
void check_reflected(const Radiometry& radiometry, Report& report) {
  const std::optional<double> top = radiometry.settings().number("highest_temperature");
  const double reflected = radiometry.settings().required_number("reflected_temperature");
  if (top && (reflected < zero_celsius - 70 || reflected > std::max(*top, zero_celsius + 150)))
    report.doubt(fmt::format("the camera's stored reflected temperature, {:.4g} C, is not plausible; give --reflected",
                             reflected - zero_celsius));
}

struct Tally {
  std::mutex lock;
  Interval range = Interval::none();
  std::size_t absent = 0;
  std::size_t saturated = 0;
  std::size_t without_temperature = 0;

  [[nodiscard]] std::string describe(const Shape& shape, const std::string& units) const {
    if (range.low > range.high) return "";
    std::string found =
        fmt::format("{} from {:.5g} to {:.5g} {}", backsolve::describe(shape), range.low, range.high, units);
    if (without_temperature > 0)
      found += fmt::format("; {} darker than the surroundings alone would make them, and so NaN",
                           counted(without_temperature, "pixel"));
    if (absent > 0) found += fmt::format("; {} missing in the input, and so NaN", counted(absent, "pixel"));
    if (saturated > 0)
      found += fmt::format("; {} at the camera's limit, and so at least as hot as stated", counted(saturated, "pixel"));
    return found;
  }
};

/// From a run of measured values, within one frame, to temperatures.
struct Conversion {
  std::optional<Radiometry> earlier;
  UnitConversion kelvin;
  std::vector<Radiometry> by_frame;
  std::size_t frame_size = 1;
  EmissivityMaps emissivity;
  std::vector<double> emissivity_std;  // for each pixel, or one
  double reflected_std = 0;
  double saturation = infinity;
  UnitConversion from_kelvin;
  Tally tally;

  void run(std::span<double> values, std::span<double> spreads, std::size_t first) {
    const Census before = census(values, saturation);
    if (earlier) {
      change_units(kelvin, values, spreads);
      earlier->to_signals(values, spreads);
    }
    const Radiometry& radiometry = by_frame[first / frame_size % by_frame.size()];
    const auto run_of = [&](std::span<const double> own, double usual) {
      return own.empty() ? std::vector<double>(values.size(), usual) : std::vector<double>(own.begin(), own.end());
    };
    const std::span<const double> doubts = emissivity_std.size() > 1
                                               ? std::span(emissivity_std).subspan(first % frame_size, values.size())
                                               : std::span<double>();
    radiometry.to_temperatures(values, spreads,
                               {run_of(emissivity.run(first, values.size()), radiometry.emissivity()),
                                run_of(doubts, emissivity_std[0]), reflected_std});
    change_units(from_kelvin, values, spreads);
    const Census after = census(values, infinity);
    const std::scoped_lock lock(tally.lock);
    tally.range = {std::min(tally.range.low, after.range.low), std::max(tally.range.high, after.range.high)};
    tally.absent += before.unknown;
    tally.saturated += before.at_limit;
    tally.without_temperature += after.unknown - before.unknown;
  }
};

}  // namespace

Dataset true_temperature(const Dataset& input, const InvertOptions& options, Report& report) {
  const Variable measured = input.main();
  const Extent extent =
      is_real(measured.type) && measured.rank() <= 1 ? Extent{1, measured.size()} : frame_extent(measured);
  const Quantity quantity = quantity_of(input, measured);
  const Stage* stage = input.stage("radiometry");
  const Attributes stored = stage != nullptr ? stage->attributes : camera_constants(measured.attributes);
  const Attributes settings = overridden(stored, options.scene.settings);
  const auto conversion = std::make_shared<Conversion>();
  const bool is_signal = quantity == Quantity::signal;
  conversion->earlier = earlier_conversion(quantity, settings, options);
  if (is_signal && !settings.contains("response"))
    fail("the signal has lost its camera's constants; add --camera FILE");
  if (!is_signal) conversion->kelvin = stored_temperatures(measured, options);
  conversion->by_frame = radiometry_by_frame(stage, stored, options);
  const Radiometry& radiometry = conversion->by_frame[0];
  conversion->frame_size = std::max<std::size_t>(1, extent.size());
  conversion->emissivity = emissivities_of(input, measured, options.scene, radiometry.emissivity());
  conversion->emissivity_std =
      options.emissivity_stds.values(extent, options.emissivity_std, "emissivity's standard deviation");
  conversion->reflected_std = options.reflected_std;
  conversion->saturation =
      measured.attributes.number("saturation").value_or(measured.type == Type::uint16 ? UINT16_MAX : infinity);
  for (const Radiometry& each : conversion->by_frame) {
    const bool mirrors = each.emissivity() < 1 || !conversion->emissivity.empty();
    if (mirrors && !options.scene.settings.contains("reflected_temperature")) check_reflected(each, report);
  }

  std::string units = "degC";
  for (const std::string& choice :
       {is_signal ? settings.text("temperature_units") : measured.units(), options.scene.units, options.output_units}) {
    if (is_temperature_unit(choice)) units = canonical_unit(choice);
  }
  conversion->from_kelvin = unit_conversion("K", units);
  const Variable* spread = input.find(std_name(measured.name));
  if (spread != nullptr && spread->shape != measured.shape)
    fail("'{}' has another shape than its values", printable(spread->name));
  const bool is_uncertain = options.emissivity_stds.map || options.emissivity_std > 0 || options.reflected_std > 0;
  std::vector<Variable> found = convert_with_spread(
      conversion->emissivity.followed(measured), spread, spread != nullptr || is_uncertain,
      floating_type(measured.type), std::bind_front(&Conversion::run, conversion), conversion->frame_size);
  found[0] = found[0].mapped(found[0].type, [conversion, rows = measured.rows(), pixels = measured.size(), &report](
                                                std::size_t first, const Array& slab) {
    const bool is_last = slab.shape().empty() || first + slab.shape()[0] == rows;
    if (is_last && conversion->tally.range.width() < 0)
      report.doubt("no pixel has a temperature; check the settings, and the steps before this one");
    else if (is_last && 2 * conversion->tally.without_temperature > pixels)
      report.doubt("most pixels are darker than the surroundings alone would make them; check the settings");
    return slab;
  });
  found[0].name = "temperature";
  found[0].attributes = {{"units", units}, {"quantity", "true"}};
  radiometry.response().store(found[0].attributes);  // for turning it into radiance again, to deconvolve
  Dataset result = input.derived(found[0]);
  if (found.size() > 1) {
    found[1].name = std_name(found[0].name);
    found[1].attributes = {{"units", units}};
    result.put(found[1]);
  }
  for (const char* of_signal : {"noise_std", "prior_std"}) result.remove(of_signal);
  result.attributes.erase("quantity");
  result.remove_stage("radiometry");

  report.note("{}{}", radiometry.describe(options.scene.emissivity, !conversion->emissivity.empty()),
              conversion->by_frame.size() > 1 ? " in frame 0; each frame has its own settings" : "");
  report.note_later([=, shape = measured.shape] { return conversion->tally.describe(shape, units); });
  return result;
}

}  // namespace backsolve::infrared
