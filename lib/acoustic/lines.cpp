#include <backsolve/acoustic/cross_spectra.hpp>
#include <backsolve/acoustic/lines.hpp>
#include <backsolve/core/error.hpp>

#include <numeric>

namespace backsolve::acoustic {
namespace {

using Complex = std::complex<float>;

Indices choose_lines(const std::vector<double>& available, Interval range) {
  const auto [lowest, highest] = std::ranges::minmax(available);
  const double spacing =
      available.size() > 1 ? (highest - lowest) / static_cast<double>(available.size() - 1) : 0.02 * highest;
  Indices chosen;
  if (range.low == range.high) {
    const auto nearest =
        std::ranges::min_element(available, {}, [&](double line) { return std::abs(line - range.low); });
    if (std::abs(*nearest - range.low) <= spacing)
      chosen.push_back(static_cast<std::size_t>(nearest - available.begin()));
  }
  for (std::size_t i = 0; i < available.size() && range.low < range.high; ++i) {
    if (available[i] >= range.low * (1 - 1e-9) && available[i] <= range.high * (1 + 1e-9)) chosen.push_back(i);
  }
  return chosen;
}

/// The kept channels, times their gains.
Array calibrated(const Array& matrices, const Indices& kept, const std::vector<double>& gains) {
  if (kept.size() == matrices.shape()[1] && std::ranges::count(gains, 1) == std::ssize(gains)) return matrices;
  Array own = matrices.take(1, kept).take(2, kept);
  const std::span<Complex> values = own.values<Complex>();
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] *= static_cast<float>(gains[i % kept.size()] * gains[i / kept.size() % kept.size()]);
  return own;
}

LineSpectra stored_spectra(Measurement& measurement, const LinePlan& plan, const BeamformOptions& options,
                           Report& report) {
  const std::size_t channels = measurement.numbers.size();
  const auto read = [stack = measurement.spectra, positions = plan.positions, channels](std::size_t first,
                                                                                        std::size_t count) {
    Array matrices(Type::complex64, {count, channels, channels});
    for (std::size_t i = 0; i < count; ++i) {
      const Array matrix = stack.read(positions[first + i], 1).as(Type::complex64);
      require_finite(stack, positions[first + i], matrix);
      matrices.assign(i * matrix.size(), matrix);
    }
    return matrices;
  };
  // A few lines may leave a sound channel in a node of the field, so the others are asked too.
  ChannelHealth health(channels);
  std::vector<double> powers(channels);
  for (std::size_t line = 0; line < measurement.frequencies.size(); line += 1 + measurement.frequencies.size() / 16) {
    const Array matrix = measurement.spectra.read(line, 1).as(Type::complex64);
    for (std::size_t m = 0; m < channels; ++m)
      powers[m] = std::fmax(matrix.values<Complex>()[m * channels + m].real(), 0.0F);
    health.add_powers(powers);
  }
  const Indices kept = measurement.keep_usable(health, options, report);
  return [=, gains = measurement.gains](std::size_t /*slice*/, std::size_t first, std::size_t count) {
    return calibrated(read(first, count), kept, gains);
  };
}

}  // namespace

LinePlan::LinePlan(const std::vector<double>& available, const BeamformOptions& options) {
  const Interval range = options.frequencies.value_or(
      Interval{options.wants_cross_spectra ? 0 : std::numeric_limits<double>::min(), infinity});
  std::vector<numeric::Band> bands;
  if (options.bands_per_octave) {
    bands = numeric::octave_bands(available, *options.bands_per_octave, range);
  } else if (const Indices chosen = choose_lines(available, range); options.sum_lines && !chosen.empty()) {
    bands = {{(available[chosen.front()] + available[chosen.back()]) / 2, chosen}};
  } else {
    for (const std::size_t line : chosen) bands.push_back({available[line], {line}});
  }
  if (bands.empty()) {
    const auto [lowest, highest] = std::ranges::minmax(available);
    fail("--freq holds {} its {} from {:.6g} to {:.6g} Hz", options.bands_per_octave ? "no whole band of" : "none of",
         counted(available.size(), "line"), lowest, highest);
  }
  for (const numeric::Band& band : bands) {
    centres.push_back(band.centre);
    starts.push_back(positions.size());
    positions.insert(positions.end(), band.lines.begin(), band.lines.end());
  }
  starts.push_back(positions.size());
  for (const std::size_t position : positions) frequencies.push_back(available[position]);
}

std::size_t LinePlan::most_lines() const {
  std::size_t most = 0;
  for (std::size_t k = 0; k < centres.size(); ++k) most = std::max(most, starts[k + 1] - starts[k]);
  return most;
}

BeamformOptions resolving_bands(BeamformOptions options, double rate, std::size_t samples) {
  if (!options.bands_per_octave) return options;
  // A band sums whole lines, so one of n lines is up to 1/n too wide or too narrow.
  constexpr double ample_lines = 10;
  constexpr double least_lines = 3;
  const double half = std::exp2(0.5 / static_cast<double>(*options.bands_per_octave));
  std::size_t& block = options.welch.block;
  const auto lines_per_hertz = [&] { return (half - 1 / half) * static_cast<double>(block) / rate; };
  if (!options.frequencies) options.frequencies = Interval{0, rate / 2};
  double& lowest = options.frequencies->low;
  if (lowest <= 0) lowest = std::min(ample_lines / lines_per_hertz(), options.frequencies->high);
  if (options.slice_seconds) samples = std::min(samples, static_cast<std::size_t>(*options.slice_seconds * rate));
  while (!options.is_block_fixed && lowest * lines_per_hertz() < 0.999 * ample_lines && 2 * block <= samples)
    block *= 2;
  if (lowest * lines_per_hertz() < least_lines)
    fail("the band at {:.5g} Hz holds fewer than {} lines of a block of {} samples; start --freq at {:.0f} Hz, or {}",
         lowest, least_lines, block, std::ceil(least_lines / lines_per_hertz()),
         options.is_block_fixed ? "raise --block" : "map a longer time");
  return options;
}

std::vector<double> available_lines(double rate, const BeamformOptions& options) {
  if (options.frequencies && options.frequencies->high > rate / 2)
    fail("--freq reaches {:.6g} Hz, past the Nyquist frequency of {:.6g} Hz", options.frequencies->high, rate / 2);
  require_memory(16 * static_cast<double>(options.welch.block), "--block");
  std::vector<double> all(options.welch.block / 2 + 1);
  for (std::size_t k = 0; k < all.size(); ++k)
    all[k] = static_cast<double>(k) * rate / static_cast<double>(options.welch.block);
  return all;
}

std::vector<Recording> time_slices(const Recording& recording, const BeamformOptions& options, Report& report) {
  const numeric::WelchOptions& welch = options.welch;
  const std::size_t rows = recording.samples.rows();
  (void)welch.block_count(rows);  // fails if there is none
  const double length = options.slice_seconds ? *options.slice_seconds * recording.rate : static_cast<double>(rows);
  if (length < static_cast<double>(welch.block) || length > static_cast<double>(rows) + 0.5)
    fail("--every must be from a block, {:.4g} s, to the whole recording, {:.4g} s",
         static_cast<double>(welch.block) / recording.rate, static_cast<double>(rows) / recording.rate);
  std::vector<Recording> slices(static_cast<std::size_t>((static_cast<double>(rows) + 0.5) / length), recording);
  for (std::size_t k = 0; k < slices.size() && options.slice_seconds; ++k) {
    const double begin = recording.start + static_cast<double>(k) * *options.slice_seconds;
    slices[k] = recording.within({begin, begin + *options.slice_seconds});
  }
  report.note("{}{} of {} samples at {:.6g} Hz, {} window",
              options.slice_seconds ? counted(slices.size(), "slice") + ", each " : "",
              counted(welch.block_count(slices[0].samples.rows()), "block"), welch.block, recording.rate,
              choice_name(welch.taper, numeric::taper_names));
  return slices;
}

LineSpectra measured_spectra(Measurement& measurement, const LinePlan& plan, const BeamformOptions& options,
                             Report& report) {
  if (!measurement.recording) return stored_spectra(measurement, plan, options, report);
  if (!options.slice_seconds) {
    ChannelHealth health(measurement.numbers.size());
    const Array all = cross_spectra(time_slices(*measurement.recording, options, report)[0].samples, options.welch,
                                    plan.positions, &health, report);
    const Indices kept = measurement.keep_usable(health, options, report);
    return [matrices = calibrated(all, kept, measurement.gains)](
               std::size_t /*slice*/, std::size_t first, std::size_t count) { return matrices.rows(first, count); };
  }
  measurement.inspect(options, report);
  Indices all(measurement.numbers.size());
  std::iota(all.begin(), all.end(), 0);
  return [all, gains = measurement.gains, slices = time_slices(*measurement.recording, options, report),
          welch = options.welch, positions = plan.positions,
          last = std::make_shared<std::pair<std::size_t, Array>>(SIZE_MAX, Array())](
             std::size_t slice, std::size_t first, std::size_t count) {
    if (last->first != slice)
      *last = {slice, calibrated(cross_spectra(slices[slice].samples, welch, positions, nullptr, {}), all, gains)};
    return last->second.rows(first, count);
  };
}

LineSpectra spectra_of_source(const Beamformer& beamformer, const Point& source, const LinePlan& plan) {
  return [=, frequencies = plan.frequencies](std::size_t /*slice*/, std::size_t first, std::size_t count) {
    const std::size_t channels = beamformer.channels();
    Array matrices(Type::complex64, {count, channels, channels});
    std::ranges::fill(matrices.values<Complex>(), 0);
    for (std::size_t l = 0; l < count; ++l)
      add_outer_product(1, steering_vector(beamformer, Role::source, source, frequencies[first + l]),
                        matrices.rows(l, 1).values<Complex>());
    return matrices;
  };
}

}  // namespace backsolve::acoustic
