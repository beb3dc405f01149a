#include <backsolve/core/error.hpp>
#include <backsolve/numeric/vector_math.hpp>
#include <backsolve/numeric/wavelet.hpp>
#include <backsolve/vibration/band_signals.hpp>
#include <backsolve/vibration/wavelets.hpp>

#include <bit>
#include <numeric>

namespace backsolve::vibration {
namespace {

constexpr double morlet_omega = 6;
/// In standard deviations of the wavelet, in time or in frequency.
constexpr double morlet_reach = 5.5;
constexpr std::size_t usual_columns = 4096;

std::vector<double> scalogram_frequencies(const Signal& signal, const Options& options) {
  const double slowest = morlet_omega * signal.rate / static_cast<double>(signal.size());
  const Interval range = options.frequencies.value_or(Interval{});
  const double high = std::isfinite(range.high) ? range.high : 0.4 * signal.rate;
  const double low = range.low > 0 ? range.low : std::min(high, std::max(2 * slowest, high / 1024));
  if (low < slowest / 2)
    fail("a wavelet at {:.4g} Hz is longer than the signal; raise --freq to {:.4g} Hz", low, slowest);
  const auto per_octave = static_cast<double>(options.per_octave.value_or(12));
  std::vector<double> frequencies(static_cast<std::size_t>(per_octave * std::log2(high / low) + 1e-9) + 1);
  for (std::size_t k = 0; k < frequencies.size(); ++k)
    frequencies[k] = low * std::exp2(static_cast<double>(k) / per_octave);
  return frequencies;
}

}  // namespace

Dataset scalogram(const Signal& signal, const Options& options, Report& report) {
  const std::vector<double> frequencies = scalogram_frequencies(signal, options);
  const std::size_t step =
      std::min(signal.size(), options.step.value_or(std::bit_ceil(ceil_div(signal.size(), usual_columns))));
  const std::size_t columns = ceil_div(signal.size(), step);
  const auto bands = std::make_shared<const BandSignals>(
      signal, static_cast<std::size_t>(morlet_reach * morlet_omega / (2 * pi * frequencies[0]) * signal.rate) + 1, 0);
  const auto read = [=](std::size_t first, std::size_t count) {
    Array sizes(Type::float32, {count, columns});
    parallel_tasks(count, [&](std::size_t row) {
      const double centre = frequencies[first + row];
      const double reach = morlet_reach / morlet_omega * centre;
      const std::size_t own_step = std::gcd(step, bands->largest_step(2 * reach, 1));
      const auto gain = [=](double frequency) {
        return std::exp(static_cast<float>(-square(morlet_omega * (frequency / centre - 1)) / 2));
      };
      Buffer<float> powers = bands->powers({centre - reach, centre + reach}, gain, own_step);
      const std::size_t pooled = step / own_step;
      for (std::size_t c = 0; c < columns && pooled > 1; ++c) {
        const std::size_t length = std::min(pooled, powers.size() - c * pooled);
        powers[c] = std::reduce(&powers[c * pooled], &powers[c * pooled] + length) / static_cast<float>(length);
      }
      numeric::for_each_element(columns, [unit = static_cast<float>(bands->unit()), in = powers.data(),
                                          out = sizes.rows(row, 1).values<float>().data()](std::size_t c) {
        out[c] = unit * std::sqrt(in[c]);
      });
    });
    return std::vector{sizes};
  };
  std::vector<double> times(columns);
  for (std::size_t c = 0; c < columns; ++c)
    times[c] = signal.start + (static_cast<double>(c * step) + static_cast<double>(step - 1) / 2) / signal.rate;
  Variable sizes{"spectrum",
                 {"frequency", "time"},
                 {frequencies.size(), columns},
                 Type::float32,
                 {},
                 joint_readers(1, read, 2 * thread_count(), frequencies.size())[0]};
  sizes.attributes.set_text("units", signal.units);
  Dataset result;
  result.put(Variable::coordinate("frequency", frequencies, "Hz"));
  result.put(Variable::coordinate("time", times, "s"));
  result.put_main(sizes);
  report.note("{} from {:.4g} to {:.5g} Hz, and a column for every {}", counted(frequencies.size(), "wavelet"),
              frequencies.front(), frequencies.back(), counted(step, "sample"));
  return result;
}

Dataset wavelet_bands(const Signal& signal, const Options& options, Report& report) {
  const std::size_t count = signal.size();
  const auto most = static_cast<std::size_t>(std::bit_width(count / 6));
  const std::size_t levels = options.levels.value_or(std::min<std::size_t>(most, 10));
  if (levels > most || levels == 0) fail("its {} allow up to {}", counted(count, "sample"), counted(most, "level"));
  require_memory(32 * static_cast<double>(count), "the transform of the whole signal; pick a part with --time");
  const numeric::WaveletLevel taps = numeric::undecimated_wavelet(1)[0];
  std::vector<double> smooth = signal.samples.numbers();
  const double mean = std::reduce(smooth.begin(), smooth.end()) / static_cast<double>(count);
  for (double& value : smooth) value -= mean;
  std::vector<double> powers(levels + 1);
  std::vector<double> lows(levels + 1);
  std::vector<double> highs(levels + 1);
  for (std::size_t level = 0; level < levels; ++level) {
    const std::size_t spacing = std::size_t{1} << level;
    std::vector<double> wrapped = smooth;
    wrapped.insert(wrapped.end(), smooth.begin(), smooth.begin() + static_cast<std::ptrdiff_t>(5 * spacing));
    const auto filter = [in = wrapped.data(), spacing](const std::vector<double>& own) {
      return [=, six = std::to_array({own[5], own[4], own[3], own[2], own[1], own[0]})](std::size_t i) {
        double sum = 0;
        for (std::size_t k = 0; k < six.size(); ++k) sum += six[k] * in[i + k * spacing];
        return sum;
      };
    };
    powers[levels - level] =
        numeric::sum_of(count, [detail = filter(taps.detail)](std::size_t i) { return square(detail(i)); }) /
        static_cast<double>(count);
    numeric::for_each_element(count,
                              [low = filter(taps.smooth), out = smooth.data()](std::size_t i) { out[i] = low(i); });
    highs[levels - level] = signal.rate / static_cast<double>(2 * spacing);
    lows[levels - level] = highs[levels - level] / 2;
  }
  powers[0] = numeric::dot(smooth, smooth) / static_cast<double>(count);
  highs[0] = lows[1];
  std::vector<double> centres(levels + 1);
  std::ranges::transform(lows, highs, centres.begin(), [](double low, double high) { return (low + high) / 2; });
  Dataset result;
  result.put(Variable::coordinate("frequency", centres, "Hz"));
  result.put(Variable::of("band_low", {"frequency"}, Array::of(lows), "Hz"));
  result.put(Variable::of("band_high", {"frequency"}, Array::of(highs), "Hz"));
  result.put_main(Variable::of("spectrum", {"frequency"}, Array::of(powers), signal.square_units()));
  result.find("spectrum")->attributes["quantity"] = "spectral_power";
  report.note("{} down to {:.4g} Hz", counted(levels, "level"), highs[0]);
  return result;
}

}  // namespace backsolve::vibration
