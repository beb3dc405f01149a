#include <backsolve/acoustic/beamform.hpp>
#include <backsolve/acoustic/map_dataset.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/units.hpp>

#include <numeric>

namespace backsolve::acoustic {
namespace {

/// Rows (slice × band) of `power`, which sums the lines and is clipped at zero, and if wanted of `line_offset`: what
/// each line's own unclipped map has over an equal share of `power`.
struct MapMaker {
  Beamformer beamformer;
  LinePlan lines;
  LineMaps line_maps;
  std::size_t points;
  RegionSums regions;
  bool finds_sources;
  bool is_a_weighted;
  std::size_t offsets_per_map;  // or none

  [[nodiscard]] std::size_t size() const { return regions.count() > 0 ? regions.count() : points; }

  std::vector<Array> operator()(std::size_t first, std::size_t count) const {
    const Array power(Type::float32, {count, size()});
    const Array offsets(Type::float32, {count, offsets_per_map, size()});
    std::ranges::fill(power.values<float>(), 0);
    if (offsets_per_map > 1) std::ranges::fill(offsets.values<float>(), 0);
    const std::size_t bands = lines.centres.size();
    for (std::size_t done = 0, taken = 0; done < count; done += taken) {
      const std::size_t band = (first + done) % bands;
      taken = std::min(count - done, bands - band);
      add_bands((first + done) / bands, band, power.rows(done, taken), offsets.rows(done, taken));
    }
    parallel_tasks(count, [&](std::size_t row) {
      const auto sum = power.rows(row, 1).values<float>();
      const auto own = offsets.rows(row, 1).values<float>();
      for (float& value : sum) value = std::max(value, 0.0F);
      for (std::size_t start = 0; start < own.size(); start += sum.size()) {
        for (std::size_t i = 0; i < sum.size(); ++i) own[start + i] -= sum[i] / static_cast<float>(offsets_per_map);
      }
    });
    return {power, offsets};
  }

  void add_bands(std::size_t slice, std::size_t first_band, const Array& power, const Array& offsets) const {
    // As many lines at a time as keep their matrices in the second-level cache, or the threads busy.
    const std::size_t cached = std::clamp<std::size_t>(100'000 / square(beamformer.channels()), 1, 32);
    const std::size_t step = round_up(std::min(cached, ceil_div(8 * slab_bytes, 4 * points)), thread_count());
    const std::size_t end = lines.starts[first_band + power.shape()[0]];
    const Array scratch(Type::float32, {std::min(step, end - lines.starts[first_band]), points});
    for (std::size_t first = lines.starts[first_band]; first < end; first += step) {
      const std::size_t count = std::min(step, end - first);
      line_maps(slice, first, count, scratch.rows(0, count).values<float>());
      if (regions.count() > 0)
        parallel_tasks(
            count, [&](std::size_t l) { reduce(lines.frequencies[first + l], scratch.rows(l, 1).values<float>()); });
      parallel_ranges(size(), 1024, [&](Range range) {
        for (std::size_t line = first; line < first + count; ++line) {
          const auto band =
              static_cast<std::size_t>(std::ranges::upper_bound(lines.starts, line) - lines.starts.begin()) - 1;
          const auto weight = static_cast<float>(is_a_weighted ? numeric::a_weighting(lines.frequencies[line]) : 1);
          float* map = scratch.rows(line - first, 1).values<float>().data();
          float* sum = power.rows(band - first_band, 1).values<float>().data();
          for (std::size_t i = range.begin; i < range.end; ++i) sum[i] += map[i] *= weight;
          if (offsets_per_map > 0)
            std::copy_n(map + range.begin, range.size(),
                        &offsets.rows(band - first_band, 1)
                             .values<float>()[(line - lines.starts[band]) * size() + range.begin]);
        }
      });
    }
  }

  /// Replaces the start of a map by its regions' powers.
  void reduce(double frequency, std::span<float> map) const {
    std::vector<float> sums(regions.count());
    finds_sources ? regions.add_up(map, sums) : regions.integrate(beamformer, frequency, map, sums);
    std::ranges::copy(sums, map.begin());
  }
};

Stage beamformer_stage(const MapPlan& plan, const BeamformOptions& options) {
  Stage stage("beamformer",
              {{"method", options.rotation.turns() ? "rotating" : choice_name(options.method.kind, method_names)},
               {"steering", choice_name(options.steering, steering_names)},
               {"diagonal", plan.beamformer.diagonal_removed ? "removed" : "kept"}});
  if (options.rotation.turns())
    stage.attributes.insert(
        {{"rpm", options.rotation.rpm}, {"hub", std::vector{options.rotation.hub[0], options.rotation.hub[1]}}});
  return stage;
}

void add_lines(const MapPlan& plan, const Variable& power, const SlabReader& reader, Stage& stage) {
  const LinePlan& lines = plan.lines;
  const std::size_t most = lines.most_lines();
  const std::size_t leading = plan.times.empty() ? 1 : 2;
  const std::size_t maps = power.size() / element_count(plan.focus.shape);
  Names axes = power.axes;
  Shape shape = power.shape;
  axes.insert(axes.begin() + static_cast<std::ptrdiff_t>(leading), "line");
  shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(leading), most);
  const Variable offsets =
      Variable{"line_offset", {"map", "value"}, {maps, most * (power.size() / maps)}, Type::float32, {}, reader}
          .reshaped(axes, shape);
  std::vector<double> frequencies(maps * most, missing);
  for (std::size_t map = 0; map < maps; ++map) {
    const std::size_t band = map % lines.centres.size();
    std::copy_n(&lines.frequencies[lines.starts[band]], lines.starts[band + 1] - lines.starts[band],
                &frequencies[map * most]);
  }
  axes.resize(leading + 1);
  shape.resize(leading + 1);
  stage.put(Variable::of("line_frequency", axes, Array::of(frequencies, shape), "Hz"));
  stage.put(offsets);
}

Variable levels_of(const Variable& power) {
  Variable level = power.mapped(Type::float64, [](std::size_t /*first*/, const Array& slab) {
    std::vector<double> values = slab.numbers();
    for (double& value : values) value = 10 * std::log10(value / reference_power);
    return Array::of(values, slab.shape());
  });
  level.name = "level";
  level.attributes = {{"units", power.attributes.contains("weighting") ? "dB(A) re 20 µPa" : "dB re 20 µPa"}};
  return level;
}

}  // namespace

Dataset map_dataset(const MapPlan& plan, const LineMaps& line_maps, const BeamformOptions& options, Report& report) {
  const Method method = options.method.kind;
  const LinePlan& lines = plan.lines;
  const bool has_regions = !options.regions.empty();
  const bool can_be_deconvolved = method == Method::delay_and_sum && !has_regions && !options.rotation.turns();
  const MapMaker maker{plan.beamformer,
                       lines,
                       line_maps,
                       element_count(plan.focus.shape),
                       {plan.focus, options.regions},
                       finds_sources(method),
                       options.is_a_weighted,
                       can_be_deconvolved ? lines.most_lines() : 0};
  if (maker.regions.count() > maker.points) fail_usage("there are more regions than points");
  const std::vector<SlabReader> readers = joint_readers(2, maker);

  Dataset map = has_regions ? Dataset() : plan.focus.coordinates;
  Names axes = has_regions ? Names{"region"} : plan.focus.axes;
  Shape shape = has_regions ? Shape{maker.size()} : plan.focus.shape;
  const auto lead_with = [&](const std::string& axis, const std::vector<double>& values, const char* units) {
    map.put(Variable::coordinate(axis, values, units));
    axes.insert(axes.begin(), axis);
    shape.insert(shape.begin(), values.size());
  };
  lead_with("frequency", lines.centres, "Hz");
  if (!plan.times.empty()) lead_with("time", plan.times, "s");
  Variable power =
      Variable{"power", {"map", "point"}, {element_count(shape) / maker.size(), maker.size()}, Type::float32,
               {},      readers[0]}
          .reshaped(axes, shape);
  const std::string units = method == Method::music ? "" : plan.units;
  power.attributes.set_text("units", units);
  power.attributes["quantity"] = has_regions ? "region_power" : (finds_sources(method) ? "source_power" : "beam_power");
  if (finds_sources(method) && !has_regions)
    power.attributes["beam_width_at_1kHz"] = BeamWidth(plan.beamformer.array, plan.focus).in_coordinates;
  if (options.is_a_weighted) power.attributes["weighting"] = "A";
  map.put_main(power);

  if (has_regions) {
    std::vector<double> numbers(maker.size());
    std::iota(numbers.begin(), numbers.end(), 1);
    map.put(Variable::coordinate("region", numbers));
    if (units == "Pa^2") map.put(levels_of(power));
  } else {
    Stage stage = beamformer_stage(plan, options);
    if (can_be_deconvolved) add_lines(plan, power, readers[1], stage);
    map.model = {plan.beamformer.array.stage(), stage};
  }
  const MicrophoneArray& array = plan.beamformer.array;
  const double mach = distance({}, array.mach);
  report.note(
      "{}{}, {} from {:.6g} to {:.6g} Hz{}, {} points, {} steering, {:.5g} m/s{}; {}",
      method == Method::delay_and_sum ? "" : choice_name(method, method_names) + ", ",
      counted(array.microphones.size(), "microphone"), counted(lines.frequencies.size(), "line"),
      lines.frequencies.front(), lines.frequencies.back(),
      options.bands_per_octave ? " in " + counted(lines.centres.size(), "band") : "", maker.points,
      choice_name(options.steering, steering_names), array.sound_speed,
      mach > 0 ? fmt::format(" in a flow of Mach {:.3g}", mach) : "",
      units.empty() ? (method == Method::music ? "no levels" : "not calibrated") : "in " + units + " at the origin");
  return map;
}

}  // namespace backsolve::acoustic
