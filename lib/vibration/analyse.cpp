#include <backsolve/core/error.hpp>
#include <backsolve/core/recording.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/vibration/analyse.hpp>
#include <backsolve/vibration/faults.hpp>
#include <backsolve/vibration/statistics.hpp>
#include <backsolve/vibration/wavelets.hpp>

namespace backsolve::vibration {
namespace {

Kind kind_of(const Options& options) {
  return options.kind.value_or(options.machine.has_lines() ? Kind::faults : Kind::density);
}

Dataset envelope_or_faults(const Signal& signal, const Options& options, Report& report) {
  const Envelope envelope = envelope_of(signal, options, report);
  Dataset result = options.machine.has_lines() ? fault_table(signal, envelope, options.machine, report) : Dataset();
  if (kind_of(options) == Kind::faults) return result;
  result = envelope.spectrum.dataset(options.frequencies, signal.units);
  result.put(Variable::of("band_low", {}, Array::scalar(envelope.band.low), "Hz"));
  result.put(Variable::of("band_high", {}, Array::scalar(envelope.band.high), "Hz"));
  return result;
}

/// Each channel as a signal. Reading one means reading the whole file, so as many as fit into a budget are read
/// together.
std::function<Variable(std::size_t)> channels_of(const Variable& samples, bool wants_all) {
  constexpr std::size_t budget = std::size_t{128} << 20U;
  const std::size_t rows = samples.rows();
  const std::size_t channels = samples.shape[1];
  const std::size_t together = wants_all ? std::min(channels, budget / (rows * element_size(samples.type))) : 1;
  const auto read_group = [=](std::size_t first, std::size_t count) {
    const Array group(samples.type, {count, rows});
    samples.for_each_slab([&](std::size_t top, const Array& slab) {
      const Array turned = slab.transposed();
      for (std::size_t c = 0; c < count; ++c) group.assign(c * rows + top, turned.rows(first + c, 1));
    });
    return std::vector{group};
  };
  return [=, group = joint_readers(1, read_group, together, channels)[0]](std::size_t channel) {
    Variable own = (channels == 1 ? samples : take_evenly(samples, 1, channel, 1)).reshaped({"time"}, {rows});
    if (together > 1)
      own.reader = [=](std::size_t first, std::size_t count) {
        return group(channel, 1).reshaped({rows}).rows(first, count);
      };
    return own;
  };
}

/// Coordinates are the same for all.
Dataset stacked(const std::vector<Dataset>& channels, const std::vector<double>& numbers) {
  Dataset result;
  result.attributes = channels[0].attributes;
  result.put(Variable::coordinate("channel", numbers));
  for (const Variable& first : channels[0].variables) {
    Names axes = first.axes;
    Shape shape = first.shape;
    axes.insert(axes.begin(), "channel");
    shape.insert(shape.begin(), 1);
    std::vector<Variable> parts;
    parts.reserve(channels.size());
    for (const Dataset& channel : channels) parts.push_back(channel.at(first.name).reshaped(axes, shape));
    result.put(first.is_coordinate() ? first : concatenate(parts));
  }
  return result;
}

}  // namespace

void check_options(const Options& options) {
  const Kind kind = kind_of(options);
  const auto require = [&](bool is_given, const char* option, std::initializer_list<Kind> kinds) {
    if (is_given && std::ranges::count(kinds, kind) == 0)
      fail_usage("{} does not apply to --kind {}", option, choice_name(kind, kind_names));
  };
  using enum Kind;
  require(options.block || options.overlap || options.taper, "--block, --overlap or --window",
          {density, amplitude, bands, spectrogram, envelope, faults, statistics});
  require(options.frequencies.has_value(), "--freq", {density, amplitude, bands, spectrogram, scalogram, envelope});
  require(options.per_octave.has_value(), "--bands", {bands, scalogram});
  require(options.is_a_weighted, "--weighting", {density, bands});
  require(options.step.has_value(), "--step", {scalogram});
  require(options.levels.has_value(), "--levels", {wavelet_bands});
  require(options.band.has_value(), "--envelope-band", {envelope, faults});
  require(options.machine.has_lines(), "--bearing, --orders or --blades", {envelope, faults});
  if (options.machine.has_lines() != options.machine.shaft.has_value() || (kind == faults && !options.machine.shaft))
    fail_usage("fault lines need the speed, as --shaft or --rpm, and --bearing, --orders or --blades");
  if (options.band && !(options.band->low >= 0 && options.band->width() > 0))
    fail_usage("--envelope-band is LOW:HIGH in hertz");
}

Dataset analyse(const Dataset& input, const Options& options, Report& report) {
  check_options(options);
  Recording recording = Recording::of(input, options.rate);
  if (options.seconds) recording = recording.within(*options.seconds);
  const Variable& samples = recording.samples;
  for (const auto& [range, option] :
       {std::pair(options.frequencies, "--freq"), std::pair(options.band, "--envelope-band")}) {
    const double top = range ? (std::isfinite(range->high) ? range->high : range->low) : 0;
    if (top > recording.rate / 2)
      fail("{} reaches {:.6g} Hz, past the Nyquist frequency of {:.6g} Hz", option, top, recording.rate / 2);
  }
  const std::size_t channels = samples.shape[1];
  if (options.channel > channels)
    fail("--channel is {}, and it has {}", *options.channel, counted(channels, "channel"));
  std::string units = samples.units();
  if (!recording.channel_units.empty()) {
    if (!options.channel)
      fail("its columns differ in their units; pick one with --channel, counting from 1 without the times");
    units = recording.channel_units[*options.channel - 1];
  }
  if (samples.rows() < 8) fail("it has {}, and a spectrum needs at least 8", counted(samples.rows(), "sample"));

  constexpr std::array analyses{density_spectrum, amplitude_spectrum, band_spectrum, spectrogram,       scalogram,
                                wavelet_bands,    envelope_or_faults, statistics,    envelope_or_faults};
  const bool is_single = options.channel || channels == 1;
  std::vector<Dataset> results;
  std::vector<double> numbers;
  const auto channel = channels_of(samples, !is_single);
  for (std::size_t number = options.channel.value_or(1); number <= options.channel.value_or(channels); ++number) {
    const Variable own = channel(number - 1);
    Report notes;
    results.push_back(analyses.at(static_cast<std::size_t>(kind_of(options)))(
        {checked_finite(own), recording.rate, recording.start, options.units.empty() ? units : options.units}, options,
        notes));
    numbers.push_back(static_cast<double>(number));
    if (!notes.status().empty()) report.doubt(notes.status());
    // Only the envelope's findings differ between channels.
    const bool is_own = !is_single && (kind_of(options) == Kind::envelope || kind_of(options) == Kind::faults);
    for (const std::string& note : notes.notes()) {
      if (is_own || results.size() == 1) report.note("{}{}", is_own ? fmt::format("channel {}: ", number) : "", note);
    }
  }
  return is_single && kind_of(options) != Kind::statistics ? results[0] : stacked(results, numbers);
}

}  // namespace backsolve::vibration
