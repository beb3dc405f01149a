#include <backsolve/acoustic/beamform.hpp>
#include <backsolve/acoustic/quadratic_maps.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/units.hpp>

#include <cmath>

namespace backsolve::acoustic {
namespace {

constexpr const char* method_name = "delay-and-sum";

/// The cross-spectra of the chosen lines, complex64 (line, m, n), of which the lower triangles count.
struct Lines {
  std::vector<double> frequencies;
  SlabReader matrices;
};

std::vector<std::size_t> choose_lines(const std::vector<double>& available, const std::optional<Interval>& wanted) {
  const auto [lowest, highest] = std::ranges::minmax(available);
  const double spacing =
      available.size() > 1 ? (highest - lowest) / static_cast<double>(available.size() - 1) : 0.02 * highest;
  const Interval range = wanted.value_or(Interval{std::numeric_limits<double>::min(), highest});
  std::vector<std::size_t> chosen;
  if (range.low == range.high) {
    const auto nearest =
        std::ranges::min_element(available, {}, [&](double line) { return std::abs(line - range.low); });
    if (std::abs(*nearest - range.low) <= spacing)
      chosen.push_back(static_cast<std::size_t>(nearest - available.begin()));
  }
  for (std::size_t i = 0; i < available.size() && range.low < range.high; ++i) {
    if (available[i] >= range.low * (1 - 1e-9) && available[i] <= range.high * (1 + 1e-9)) chosen.push_back(i);
  }
  if (chosen.empty()) {
    fail("--freq holds none of its {} from {:.6g} to {:.6g} Hz", counted(available.size(), "line"), lowest, highest);
  }
  return chosen;
}

Lines lines_of_recording(const Variable& recording, const BeamformOptions& options, Report& report) {
  const double rate = options.sample_rate.value_or(recording.attributes.number("sample_freq").value_or(0));
  if (!(rate > 0)) fail("'{}' has no attribute sample_freq; add --rate", printable(recording.name));
  if (options.frequencies && options.frequencies->high > rate / 2) {
    fail("--freq reaches {:.6g} Hz, past the Nyquist frequency of {:.6g} Hz", options.frequencies->high, rate / 2);
  }
  const WelchOptions& welch = options.welch;
  const std::size_t blocks = welch.block_count(recording.rows());
  std::vector<double> all(welch.block / 2 + 1);
  for (std::size_t k = 0; k < all.size(); ++k)
    all[k] = static_cast<double>(k) * rate / static_cast<double>(welch.block);
  const std::vector<std::size_t> chosen = choose_lines(all, options.frequencies);
  report.note("{} of {} samples at {:.6g} Hz, {} window", counted(blocks, "block"), welch.block, rate,
              choice_name(welch.taper, taper_names));
  return {Array::of(all).take(0, chosen).numbers(),
          Variable::of("", {}, cross_spectra(recording, welch, chosen, report)).reader};
}

Lines lines_of_spectra(const Dataset& input, const Variable& spectra, const BeamformOptions& options) {
  const Variable* axis = spectra.rank() == 3 ? input.coordinate(spectra.axes[0]) : input.find("frequency");
  if (axis == nullptr &&
      (spectra.rank() == 3 || !options.frequencies || options.frequencies->low != options.frequencies->high)) {
    fail(
        "the cross-spectra do not say their frequencies; for a single matrix, give its frequency with "
        "--freq");
  }
  const std::vector<double> all =
      axis != nullptr ? axis->numbers() : std::vector{options.frequencies.value_or(Interval{}).low};
  const std::vector<std::size_t> chosen = choose_lines(all, options.frequencies);
  const std::size_t channels = spectra.shape.back();
  const Variable stack = spectra.reshaped({"frequency", "channel", "other_channel"}, {all.size(), channels, channels});
  return {Array::of(all).take(0, chosen).numbers(), [=](std::size_t first, std::size_t count) {
            Array matrices(Type::complex64, {count, channels, channels});
            for (std::size_t i = 0; i < count; ++i) {
              const Array matrix = stack.read(chosen[first + i], 1).as(Type::complex64);
              require_finite(stack, chosen[first + i], matrix);
              matrices.assign(i * matrix.size(), matrix);
            }
            return matrices;
          }};
}

/// The factor from the input's squared units to the map's, and those units; none for sound that is not calibrated.
std::pair<double, std::string> calibration_of(const Variable& input, const BeamformOptions& options) {
  if (options.calibration) return {square(*options.calibration), "Pa^2"};
  const std::string units = canonical_unit(input.units());
  if (units == "Pa" || units == "kPa") return {square(unit_conversion(units, "Pa").scale), "Pa^2"};
  return {1, is_complex(input.type) && units.starts_with("Pa") ? units : ""};
}

/// Rows of `power`, which sums the lines and is clipped at zero, and of `line_offset`: what each line's own unclipped
/// map has over an equal share of `power`.
struct MapMaker {
  Beamformer beamformer;
  Points points;
  Lines lines;
  std::size_t lines_per_map;
  float scale;

  std::vector<Array> operator()(std::size_t first, std::size_t count) const {
    const std::size_t size = points.size();
    const Array power(Type::float32, {count, size});
    const Array offsets(Type::float32, {count, lines_per_map, size});
    const auto maps = offsets.values<float>();
    // As many lines at a time as keep their matrices in the second-level cache.
    const std::size_t step = std::clamp<std::size_t>(100'000 / square(beamformer.channels()), 1, 32);
    for (std::size_t done = 0; done < count * lines_per_map; done += step) {
      const std::size_t line = first * lines_per_map + done;
      const std::size_t taken = std::min(step, count * lines_per_map - done);
      quadratic_maps(beamformer, Role::focus, points, std::span(lines.frequencies).subspan(line, taken),
                     lines.matrices(line, taken).values<std::complex<float>>(), maps.subspan(done * size));
    }
    parallel_tasks(count, [&](std::size_t row) {
      const auto sum = power.rows(row, 1).values<float>();
      const auto own = offsets.rows(row, 1).values<float>();
      std::ranges::fill(sum, 0);
      for (std::size_t start = 0; start < own.size(); start += size) {
        for (std::size_t i = 0; i < size; ++i) sum[i] += own[start + i] *= scale;
      }
      for (float& value : sum) value = std::max(value, 0.0F);
      for (std::size_t start = 0; start < own.size(); start += size) {
        for (std::size_t i = 0; i < size; ++i) own[start + i] -= sum[i] / static_cast<float>(lines_per_map);
      }
    });
    return {power, offsets};
  }
};

/// An empty result: the grid's coordinates, and `power` without values or frequencies.
Dataset map_on_grid(const Grid& grid) {
  if (grid.axes.empty()) fail_usage("needs --grid, as in --grid x=-0.5:0.5:0.01,y=-0.5:0.5:0.01,z=1");
  Variable power{"power", {"frequency"}, {1}, Type::float32, {}, {}};
  const Names axes = map_axes(grid);
  require_memory(48 * grid.point_count(), fmt::format("a grid of {:.3g} points", grid.point_count()));
  Dataset map;
  for (const std::string& name : axes) {
    power.axes.push_back(name);
    power.shape.push_back(grid.find(name)->count);
    map.put(Variable::coordinate(name, grid.find(name)->values(), "m"));
  }
  for (const GridAxis& axis : grid.axes) {
    if (!contains(axes, axis.name)) map.put(Variable::of(axis.name, {}, Array::scalar(axis.first), "m"));
  }
  map.put_main(power);
  return map;
}

}  // namespace

Dataset beamform(const Dataset& input, const BeamformOptions& options, Report& report) {
  Dataset map = map_on_grid(options.grid);
  const Variable data = input.main();
  const bool is_recording = is_real(data.type) && data.rank() == 2;
  const bool is_spectra = is_complex(data.type) && (data.rank() == 2 || data.rank() == 3) &&
                          data.shape.back() == data.shape[data.rank() - 2];
  if ((!is_recording && !is_spectra) || data.size() == 0) {
    fail("'{}' is {} of {}: neither a recording (time, channel) nor cross-spectra", printable(data.name),
         describe(data.shape), type_name(data.type));
  }
  const Beamformer beamformer{MicrophoneArray::of(input, options.microphones, options.sound_speed), options.steering,
                              !options.keep_diagonal};
  if (beamformer.channels() != data.shape.back()) {
    fail("it has {}, and the geometry {}{}", counted(data.shape.back(), "channel"),
         counted(beamformer.channels(), "microphone"),
         data.shape[0] == beamformer.channels() ? "; a recording is (time, channel), so transpose it with field-convert"
                                                : "");
  }
  if (beamformer.array.aperture() == 0) fail("beamforming needs microphones in at least two places");

  Variable power = map.main();
  const auto [scale, units] = calibration_of(data, options);
  const Lines lines = is_recording ? lines_of_recording(data, options, report) : lines_of_spectra(input, data, options);
  const std::vector<double>& frequencies = lines.frequencies;
  const std::size_t lines_per_map = options.sum_lines ? frequencies.size() : 1;
  const std::vector<SlabReader> readers =
      joint_readers(2, MapMaker{beamformer, focus_points(map, power), lines, lines_per_map, static_cast<float>(scale)});
  power.shape[0] = frequencies.size() / lines_per_map;
  power.attributes.set_text("units", units);
  power.attributes["quantity"] = "beam_power";
  power.reader = readers[0];
  map.put(power);
  const std::vector<double> middle{(frequencies.front() + frequencies.back()) / 2};
  map.put(Variable::coordinate("frequency", options.sum_lines ? middle : frequencies, "Hz"));

  Stage stage("beamformer");
  stage.attributes = {{"method", method_name},
                      {"steering", choice_name(options.steering, steering_names)},
                      {"diagonal", options.keep_diagonal ? "kept" : "removed"}};
  stage.put(Variable::of("line_frequency", {"frequency", "line"}, Array::of(frequencies, {power.rows(), lines_per_map}),
                         "Hz"));
  Variable offsets{"line_offset", power.axes, power.shape, power.type, {}, readers[1]};
  offsets.axes.insert(offsets.axes.begin() + 1, "line");
  offsets.shape.insert(offsets.shape.begin() + 1, lines_per_map);
  stage.put(offsets);
  map.model = {beamformer.array.stage(), stage};

  report.note("{}, {} from {:.6g} to {:.6g} Hz, {} points, {} steering, {:.5g} m/s; {}",
              counted(beamformer.channels(), "microphone"), counted(frequencies.size(), "line"), frequencies.front(),
              frequencies.back(), power.row_size(), choice_name(options.steering, steering_names),
              beamformer.array.sound_speed, units.empty() ? "not calibrated" : "in " + units + " at the origin");
  return map;
}

Beamformer beamformer_of(const Dataset& map) {
  const Stage* stage = map.stage("beamformer");
  if (stage == nullptr || stage->attributes.text("method") != method_name) {
    fail("only a delay-and-sum map straight from beamform can be deconvolved");
  }
  return {MicrophoneArray::of(map), parse_choice<Steering>(stage->attributes.text("steering"), steering_names),
          stage->attributes.text("diagonal") == "removed"};
}

}  // namespace backsolve::acoustic
