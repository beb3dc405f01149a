#include <backsolve/acoustic/measurement.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/units.hpp>

#include <numeric>

namespace backsolve::acoustic {
namespace {

template <class T>
std::vector<T> picked(const std::vector<T>& all, const Indices& positions) {
  std::vector<T> some(positions.size());
  std::ranges::transform(positions, some.begin(), [&](std::size_t position) { return all[position]; });
  return some;
}

Recording of_one_unit(const Dataset& input, std::optional<double> rate) {
  Recording recording = Recording::of(input, rate);
  if (!recording.channel_units.empty())
    fail("its channels differ in their units ({}); give them all in one", listing(recording.channel_units));
  return recording;
}

Recording joint_recording(const std::vector<Dataset>& inputs, const BeamformOptions& options, Report& report) {
  const std::optional<double> rate = options.sample_rate;
  if (inputs.size() == 1) return of_one_unit(inputs[0], rate);
  std::vector<Recording> parts;
  Interval lengths = Interval::none();
  std::vector<Variable> samples;
  for (const Dataset& input : inputs) {
    const Recording& part = parts.emplace_back(
        at_place(fmt::format("input {}", parts.size() + 1), [&] { return of_one_unit(input, rate); }));
    if (part.rate != parts[0].rate || part.samples.units() != parts[0].samples.units())
      fail_usage("input {} has {:g} samples a second and the unit '{}', and the first has {:g} and '{}'", parts.size(),
                 part.rate, printable(part.samples.units()), parts[0].rate, printable(parts[0].samples.units()));
    lengths.include(static_cast<double>(part.samples.rows()));
    samples.push_back(part.samples);
  }
  if (lengths.width() > 0)
    report.note("the inputs have {:.0f} to {:.0f} samples; they are taken to start together, and cut to the shortest",
                lengths.low, lengths.high);
  Recording all = parts[0];
  all.samples = side_by_side(samples, Type::float32, {"time", "channel"});
  return all;
}

std::vector<double> frequencies_of(const Dataset& input, const Variable& spectra,
                                   const std::optional<Interval>& wanted) {
  const Variable* axis = spectra.rank() == 3 ? input.coordinate(spectra.axes[0]) : input.find("frequency");
  if (axis != nullptr && axis->size() * square(spectra.shape.back()) == spectra.size()) {
    std::vector<double> hertz = checked_finite(*axis).numbers();
    if (is_known_unit(axis->units()))
      std::ranges::transform(hertz, hertz.begin(), unit_conversion(axis->units(), "Hz"));
    return hertz;
  }
  if (spectra.rank() == 3 || !wanted || wanted->low != wanted->high)
    fail("the cross-spectra do not say their frequencies; for a single matrix, give its frequency with --freq");
  return {wanted->low};
}

}  // namespace

Measurement::Measurement(const std::vector<Dataset>& inputs, const BeamformOptions& options, Report& report) {
  const Dataset& input = inputs[0];
  const Variable* named = input.find(input.attributes.text("main"));
  const bool is_spectra = inputs.size() == 1 && std::ranges::any_of(input.variables, [&](const Variable& each) {
                            return is_complex(each.type) && (named == nullptr || named == &each);
                          });
  if (is_spectra) {
    spectra = input.main();
    if (spectra.rank() < 2 || spectra.rank() > 3 || spectra.shape.back() != spectra.shape[spectra.rank() - 2] ||
        spectra.size() == 0)
      fail("'{}' is {} of {}: neither a recording (time, channel) nor cross-spectra", printable(spectra.name),
           describe(spectra.shape), type_name(spectra.type));
    if (options.seconds || options.slice_seconds || options.rotation.turns() || !options.listening.empty())
      fail("it holds cross-spectra, and --time, --every, --rpm and --listen need a recording");
    frequencies = frequencies_of(input, spectra, options.frequencies);
    spectra = spectra.reshaped({"frequency", "channel", "other_channel"},
                               {frequencies.size(), spectra.shape.back(), spectra.shape.back()});
  } else {
    recording = joint_recording(inputs, options, report);
    if (options.seconds) recording = recording->within(*options.seconds);
  }
  const Variable& data = recording ? recording->samples : spectra;
  const std::size_t channels = data.shape.back();
  array = MicrophoneArray::of(input, options.array);
  if (array.microphones.size() != channels)
    fail("it has {}, and the geometry {}", counted(channels, "channel"),
         counted(array.microphones.size(), "microphone"));

  const std::string units = canonical_unit(data.units());
  const bool is_pressure = units == "Pa" || units == "kPa";
  if (options.calibration.size() > 1 && options.calibration.size() != channels)
    fail("it has {}, and --calibration {}", counted(channels, "channel"),
         counted(options.calibration.size(), "factor"));
  gains = options.calibration;
  gains.resize(channels, gains.empty() ? (is_pressure ? unit_conversion(units, "Pa").scale : 1) : gains[0]);
  power_units =
      !options.calibration.empty() || is_pressure ? "Pa^2" : (is_spectra && units.starts_with("Pa") ? units : "");

  Indices kept(channels);
  std::iota(kept.begin(), kept.end(), 0);
  for (const std::size_t number : options.excluded) {
    if (number > channels) fail("--exclude names channel {}, and it has {}", number, channels);
    std::erase(kept, number - 1);
  }
  for (const std::size_t position : kept) numbers.push_back(position + 1);
  array.microphones = picked(array.microphones, kept);
  gains = picked(gains, kept);
  if (array.aperture() == 0) fail("beamforming needs microphones in at least two places");
  if (kept.size() == channels) return;
  if (recording) recording->samples = take(recording->samples, 1, kept);
  if (!recording) spectra = take(take(spectra, 1, kept), 2, kept);
}

Indices Measurement::keep_usable(const ChannelHealth& health, const BeamformOptions& options, Report& report) {
  Indices kept = health.usable(gains, numbers, options.trusts_channels, report);
  if (recording && kept.size() < numbers.size()) recording->samples = take(recording->samples, 1, kept);
  array.microphones = picked(array.microphones, kept);
  gains = picked(gains, kept);
  numbers = picked(numbers, kept);
  return kept;
}

void Measurement::inspect(const BeamformOptions& options, Report& report) {
  ChannelHealth health(numbers.size());
  health.add(recording->samples);
  keep_usable(health, options, report);
}

std::vector<double> read_calibration(const Dataset& file) {
  const Variable* column = file.find_ignoring_case("factor");
  const Variable factors = column != nullptr ? *column : file.main();
  if (lower_case(factors.name) == "channel") fail("it has the channels' numbers, and no column called factor");
  // A data sheet's sensitivity, in mV/Pa, is the inverse of a factor.
  if (factors.units().empty() ? lower_case(factors.name).starts_with("sens") : !factors.units().starts_with("Pa"))
    fail(
        "a calibration is in pascals for each unit of the input, and '{}' seems not to be; convert it, and call it "
        "factor",
        printable(factors.name));
  if (factors.rank() > 1 && std::ranges::max(factors.shape) != factors.size())
    fail("a calibration is one factor for each channel, or a column called factor; this is {}",
         describe(factors.shape));
  std::vector<double> values = checked_finite(factors).numbers();
  if (values.empty() || std::ranges::count(values, 0) > 0)
    fail("each channel needs a factor that is not zero; leave channels out with --exclude");
  return values;
}

}  // namespace backsolve::acoustic
