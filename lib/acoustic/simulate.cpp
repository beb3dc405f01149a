#include <backsolve/acoustic/simulate.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/random.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/numeric/fft.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <cmath>

namespace backsolve::acoustic {
namespace {

// Noise is a chain of random Fourier series of this period, each under half a sine and overlapping the next by half.
// The squared windows add up to one, so it is stationary, and both series and window can be delayed exactly.
constexpr std::size_t period = 4096;
constexpr std::size_t half = period / 2;

double pressure_of(double level) { return std::sqrt(reference_power * std::pow(10.0, level / 10)); }

/// One source as the microphones hear it. Sample n of a microphone is the source at time n + lead, in samples.
class HeardSource {
 public:
  HeardSource(const Source& source, const SimulationOptions& options, Random random)
      : random_(random), turns_per_sample_(source.tone / options.sample_rate), phase_(random.uniform()) {
    const double reach = distance({}, source.position);
    double farthest = 0;
    for (const Point& microphone : options.array.microphones)
      farthest = std::max(farthest, distance(microphone, source.position));
    for (const Point& microphone : options.array.microphones) {
      const double r = distance(microphone, source.position);
      if (std::min(r, reach) < 1e-6) fail_usage("a source lies on a microphone or at the origin");
      gains_.push_back(pressure_of(source.level) * reach / r);
      leads_.push_back((farthest - r) / options.array.sound_speed * options.sample_rate);
    }
    const double nyquist = options.sample_rate / 2;
    if (source.tone < 0 || source.tone >= nyquist || (std::isfinite(source.band.high) && source.band.high > nyquist)) {
      fail_usage("a source's frequency is not between 0 and half the sample rate, {} Hz", nyquist);
    }
    const auto harmonic = [&](double frequency) { return std::clamp(frequency / nyquist * half, 1.0, half - 1.0); };
    lowest_ = static_cast<std::size_t>(std::ceil(harmonic(source.band.low)));
    highest_ = static_cast<std::size_t>(harmonic(source.band.high));
    if (highest_ < lowest_) fail_usage("a band of noise must be at least {:.3g} Hz wide", nyquist / half);
    if (std::ranges::max(leads_) > 1e6) fail_usage("the microphones are too far apart; positions are in metres");
  }

  /// Adds the samples from `first` on to `by_channel` (channel, time).
  void add(std::size_t first, std::size_t count, std::span<float> by_channel) const {
    if (turns_per_sample_ > 0) {
      parallel_tasks(gains_.size(), [&](std::size_t m) { add_tone(m, first, by_channel.subspan(m * count, count)); });
      return;
    }
    // Series j spans the source's times from (j − 1)·half to (j + 1)·half.
    const std::size_t first_series = first / half;
    const std::size_t last_series = (first + count + static_cast<std::size_t>(std::ranges::max(leads_))) / half + 1;
    std::vector<Buffer<std::complex<float>>> series(last_series - first_series + 1);
    parallel_tasks(series.size(), [&](std::size_t j) { series[j] = coefficients(first_series + j); });
    parallel_tasks(gains_.size(),
                   [&](std::size_t m) { add_noise(m, first, series, by_channel.subspan(m * count, count)); });
  }

 private:
  void add_tone(std::size_t m, std::size_t first, std::span<float> out) const {
    const double start = phase_ + turns_per_sample_ * (static_cast<double>(first) + leads_[m]);
    with_widest_vectors([&, amplitude = static_cast<float>(std::numbers::sqrt2 * gains_[m])](auto /*width*/) {
      for (std::size_t i = 0; i < out.size(); ++i) {
        const double turns = start + turns_per_sample_ * static_cast<int>(i);
        float cosine = 0;
        float sine = 0;
        numeric::unit_phasor(static_cast<float>(turns - std::nearbyint(turns)), cosine, sine);
        out[i] += amplitude * cosine;
      }
    });
  }

  [[nodiscard]] Buffer<std::complex<float>> coefficients(std::size_t series) const {
    std::vector<double> normal(2 * (highest_ - lowest_ + 1));
    random_.child(series).fill_normal(0, normal);
    const double unit_power = 1 / std::sqrt(2 * static_cast<double>(normal.size()));
    Buffer<std::complex<float>> values(half + 1);
    for (std::size_t k = lowest_; k <= highest_; ++k) {
      values[k] = unit_power * std::complex(normal[2 * (k - lowest_)], normal[2 * (k - lowest_) + 1]);
    }
    return values;
  }

  void add_noise(std::size_t m, std::size_t first, const std::vector<Buffer<std::complex<float>>>& series,
                 std::span<float> out) const {
    const auto fraction = static_cast<float>(leads_[m] - std::floor(leads_[m]));
    // Times here count from the start of the first series.
    const std::size_t begin = first % half + half + static_cast<std::size_t>(leads_[m]);
    Buffer<std::complex<float>> ramp(half + 1);
    Buffer<std::complex<float>> shifted(half + 1);
    Buffer<float> window(period);
    Buffer<float> wave(period);
    with_widest_vectors([&, gain = static_cast<float>(gains_[m])](auto /*width*/) {
      for (int i = 0; i < int{period}; ++i) {
        float cosine = 0;
        float sine = 0;
        numeric::unit_phasor((static_cast<float>(i) + fraction) / (2 * period), cosine, sine);
        window[i] = gain * sine;
      }
      for (int k = 0; k <= int{half}; ++k) {
        auto* parts = reinterpret_cast<float*>(&ramp[k]);
        numeric::unit_phasor(static_cast<float>(k) * fraction / period, parts[0], parts[1]);
      }
      for (std::size_t j = 0; j < series.size(); ++j) {
        const std::size_t from = std::max(begin, j * half);
        const std::size_t to = std::min(begin + out.size(), j * half + period);
        if (from >= to) continue;
        std::ranges::transform(series[j], ramp, shifted.begin(), std::multiplies<>());
        fft_.backward(shifted.data(), wave.data());
        for (std::size_t t = from; t < to; ++t) out[t - begin] += window[t - j * half] * wave[t - j * half];
      }
    });
  }

  Random random_;
  double turns_per_sample_;
  double phase_;
  std::vector<double> gains_;
  std::vector<double> leads_;
  std::size_t lowest_;  // harmonics of the noise
  std::size_t highest_;
  numeric::RealFft<float> fft_{period};
};

}  // namespace

Dataset simulate_recording(const SimulationOptions& options, Report& report) {
  if (options.sources.empty() && !options.noise_level)
    fail_usage("needs a --source, as in --source x=0.1,y=0,z=1,level=80");
  const double length = std::round(options.duration * options.sample_rate);
  if (length < 1 || length > 1e11) fail_usage("--duration and --rate give {:.3g} samples; the most is 1e11", length);
  const std::size_t channels = options.array.microphones.size();
  std::vector<HeardSource> heard;
  heard.reserve(options.sources.size());
  for (const Source& source : options.sources)
    heard.emplace_back(source, options, Random(options.seed, "source").child(heard.size()));

  const auto samples = [=](std::size_t first, std::size_t count) {
    const Array by_channel(Type::float32, {channels, count});
    const auto values = by_channel.values<float>();
    parallel_tasks(channels, [&](std::size_t m) {
      std::vector<double> own(count);
      if (options.noise_level) Random(options.seed, "microphone").child(m).fill_normal(first, own);
      const double spread = pressure_of(options.noise_level.value_or(0));
      std::ranges::transform(own, &values[m * count], [=](double value) { return static_cast<float>(spread * value); });
    });
    for (const HeardSource& source : heard) source.add(first, count, values);
    return by_channel.transposed();
  };
  const auto times = [rate = options.sample_rate](std::size_t first, std::size_t count) {
    Array seconds(Type::float64, {count});
    for (double& value : seconds.values<double>()) value = static_cast<double>(first++) / rate;
    return seconds;
  };
  const auto rows = static_cast<std::size_t>(length);
  Dataset recording;
  recording.put({"time", {"time"}, {rows}, Type::float64, {{"units", "s"}}, times});
  recording.put_main({"time_data",
                      {"time", "channel"},
                      {rows, channels},
                      Type::float32,
                      {{"units", "Pa"}, {"sample_freq", options.sample_rate}},
                      samples});
  recording.model = {options.array.stage()};
  report.note("{} at {} over {:.4g} m, {} samples at {:.6g} Hz", counted(options.sources.size(), "source"),
              counted(channels, "microphone"), options.array.aperture(), rows, options.sample_rate);
  return recording;
}

}  // namespace backsolve::acoustic
