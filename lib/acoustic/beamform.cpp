#include <backsolve/acoustic/beamform.hpp>
#include <backsolve/acoustic/map_dataset.hpp>
#include <backsolve/acoustic/time_domain.hpp>
#include <backsolve/core/error.hpp>

namespace backsolve::acoustic {
namespace {

constexpr double usual_rate = 51200;

Beamformer beamformer_for(const MicrophoneArray& array, const BeamformOptions& options) {
  return {array, options.steering,
          !options.keep_diagonal && !keeps_diagonal(options.method.kind) && !options.rotation.turns()};
}

LineMaps maps_of_spectra(const LineSpectra& spectra, const MapPlan& plan, const BeamformOptions& options) {
  return [spectra, beamformer = plan.beamformer, points = plan.focus.points(), frequencies = plan.lines.frequencies,
          method = options.method](std::size_t slice, std::size_t first, std::size_t count, std::span<float> maps) {
    map_lines(beamformer, points, std::span(frequencies).subspan(first, count), spectra(slice, first, count), method,
              maps);
  };
}

LineMaps maps_of_rotor(const Measurement& measurement, const MapPlan& plan, const BeamformOptions& options,
                       Report& report) {
  return [measurement, slices = time_slices(*measurement.recording, options, report), points = plan.focus.points(),
          rotation = options.rotation, welch = options.welch, lines = plan.lines.positions,
          last = std::make_shared<std::pair<std::size_t, Array>>(SIZE_MAX, Array()),
          &report](std::size_t slice, std::size_t first, std::size_t count, std::span<float> maps) {
    if (last->first != slice)
      *last = {slice, rotating_maps(measurement, slices[slice], points, rotation, welch, lines, report)};
    std::ranges::copy(last->second.rows(first, count).values<float>(), maps.begin());
  };
}

Focus focus_of(const BeamformOptions& options) {
  return options.points ? Focus::at_points(*options.points) : Focus::on_grid(options.grid);
}

Dataset point_spread(const std::vector<Dataset>& inputs, const BeamformOptions& options, Report& report) {
  const Focus focus = focus_of(options);
  const MicrophoneArray array =
      inputs.empty() ? MicrophoneArray::of({}, options.array) : Measurement(inputs, options, report).array;
  const Interval range = *options.frequencies;
  const bool is_one_line = range.low == range.high && !options.bands_per_octave;
  MapPlan plan{
      beamformer_for(array, options),
      focus,
      {is_one_line ? std::vector{range.low} : available_lines(options.sample_rate.value_or(usual_rate), options),
       options},
      {},
      ""};
  array.check_scale(range.high);
  return map_dataset(
      plan, maps_of_spectra(spectra_of_source(plan.beamformer, *options.lone_source, plan.lines), plan, options),
      options, report);
}

Dataset listen(Measurement& measurement, const BeamformOptions& options, Report& report) {
  measurement.array.check_scale(measurement.recording->rate / 2);
  measurement.inspect(options, report);
  Variable signals = focused_signals(measurement, options.listening, options.rotation);
  signals.attributes.set_text("units", measurement.power_units.empty() ? "" : "Pa");
  Dataset result;
  result.put_main(signals);
  report.note("{} of {:.4g} s from {}", counted(signals.shape[1], "signal"),
              static_cast<double>(signals.rows()) / measurement.recording->rate,
              counted(measurement.numbers.size(), "microphone"));
  return result;
}

Dataset saved_spectra(const Measurement& measurement, const LinePlan& lines, const LineSpectra& spectra,
                      Report& report) {
  const std::size_t channels = measurement.numbers.size();
  Variable matrices{"cross_spectra",
                    {"frequency", "channel", "other_channel"},
                    {lines.frequencies.size(), channels, channels},
                    Type::complex64,
                    {},
                    [=](std::size_t first, std::size_t count) {
                      Array whole = Array::of(spectra(0, first, count).values<std::complex<float>>(),
                                              {count, channels, channels});
                      const auto values = whole.values<std::complex<float>>();
                      for (std::size_t i = 0; i < values.size(); ++i) {
                        const std::size_t m = i / channels % channels;
                        const std::size_t n = i % channels;
                        if (n >= m)
                          values[i] = n == m ? values[i].real() : std::conj(values[i + (n - m) * (channels - 1)]);
                      }
                      return whole;
                    }};
  matrices.attributes.set_text("units", measurement.power_units);
  Dataset result;
  result.put(Variable::coordinate("frequency", lines.frequencies, "Hz"));
  result.put_main(matrices);
  result.model = {measurement.array.stage()};
  report.note("{}, {}", counted(channels, "microphone"), counted(lines.frequencies.size(), "line"));
  return result;
}

}  // namespace

void check_options(const BeamformOptions& options) {
  options.method.check();
  const Method method = options.method.kind;
  const bool has_focus = !options.grid.axes.empty() || options.points;
  const bool shapes_maps = has_focus || method != Method::delay_and_sum || !options.regions.empty() ||
                           options.sum_lines || options.bands_per_octave || options.is_a_weighted ||
                           options.slice_seconds || options.lone_source;
  if (!options.grid.axes.empty() && options.points) fail_usage("give --grid or --focus, not both");
  if (options.sum_lines && options.bands_per_octave) fail_usage("give --sum or --bands, not both");
  if (options.wants_cross_spectra && (shapes_maps || options.rotation.turns() || !options.listening.empty()))
    fail_usage("--cross-spectra writes no maps, so the options for those do not apply");
  if (!options.listening.empty() && (shapes_maps || options.frequencies))
    fail_usage("--listen writes the whole signal and no maps, so the options for those do not apply");
  if (options.lone_source && (!options.frequencies || options.slice_seconds || options.rotation.turns()))
    fail_usage("--point-spread needs --freq, and takes no --every or --rpm");
  if (!options.regions.empty() && method != Method::delay_and_sum && !finds_sources(method))
    fail_usage("the maps of --method {} have no levels that add up over a --region", choice_name(method, method_names));
  if ((options.rotation.turns() || !options.listening.empty()) &&
      (method != Method::delay_and_sum || options.steering != Steering::true_level || !options.regions.empty()))
    fail_usage("--rpm and --listen are delay-and-sum with true-level steering, and take no --region");
  if (options.rotation.turns() && options.grid.find("azimuth") != nullptr && options.grid.find("range") == nullptr)
    fail_usage("--rpm needs points in space, not directions");
  if (!options.wants_cross_spectra && options.listening.empty()) (void)focus_of(options);
}

Dataset beamform(const std::vector<Dataset>& inputs, const BeamformOptions& given, Report& report) {
  check_options(given);
  if (given.lone_source)
    return point_spread(inputs, resolving_bands(given, given.sample_rate.value_or(usual_rate), 1U << 20U), report);
  Measurement measurement(inputs, given, report);
  if (!given.listening.empty()) return listen(measurement, given, report);
  const BeamformOptions options =
      measurement.recording ? resolving_bands(given, measurement.recording->rate, measurement.recording->samples.rows())
                            : given;
  if (measurement.recording)
    (void)options.welch.block_count(measurement.recording->samples.rows());  // fails if there is none
  const LinePlan lines(
      measurement.recording ? available_lines(measurement.recording->rate, options) : measurement.frequencies, options);
  measurement.array.check_scale(std::ranges::max(lines.frequencies));
  if (options.wants_cross_spectra) {
    const LineSpectra spectra = measured_spectra(measurement, lines, options, report);
    return saved_spectra(measurement, lines, spectra, report);
  }
  MapPlan plan{{}, focus_of(options), lines, {}, measurement.power_units};
  if (options.slice_seconds) {
    Report unused;
    for (const Recording& slice : time_slices(*measurement.recording, options, unused))
      plan.times.push_back(slice.start + *options.slice_seconds / 2);
  }
  if (options.rotation.turns()) measurement.inspect(options, report);
  const LineSpectra spectra =
      options.rotation.turns() ? LineSpectra() : measured_spectra(measurement, lines, options, report);
  plan.beamformer = beamformer_for(measurement.array, options);
  return map_dataset(
      plan, spectra ? maps_of_spectra(spectra, plan, options) : maps_of_rotor(measurement, plan, options, report),
      options, report);
}

Beamformer beamformer_of(const Dataset& map) {
  const Stage* stage = map.stage("beamformer");
  if (stage == nullptr || stage->attributes.text("method") != method_names[0])
    fail("only a delay-and-sum map straight from beamform can be deconvolved");
  return {MicrophoneArray::of(map), parse_choice<Steering>(stage->attributes.text("steering"), steering_names),
          stage->attributes.text("diagonal") == "removed"};
}

BeamWidth::BeamWidth(const MicrophoneArray& array, const Focus& focus) {
  const auto centre = [](const Points& all) {
    Point mean{};
    for (const Point& point : all) {
      for (std::size_t axis = 0; axis < 3; ++axis) mean.at(axis) += point.at(axis) / static_cast<double>(all.size());
    }
    return mean;
  };
  const Points points = focus.points();
  const double angle = array.sound_speed / 1000 / array.aperture();
  metres = angle * distance(centre(array.microphones), focus.is_of_directions() ? points[0] : centre(points));
  in_coordinates = focus.is_of_directions() ? angle * 180 / pi : metres;
}

}  // namespace backsolve::acoustic
