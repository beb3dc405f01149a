#include <backsolve/acoustic/rotation.hpp>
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
  HeardSource(const Source& source, const SimulationOptions& options, Random random, std::vector<double> gains,
              std::vector<double> leads)
      : random_(random),
        turns_per_sample_(source.tone / options.sample_rate),
        phase_(random.uniform()),
        gains_(std::move(gains)),
        leads_(std::move(leads)) {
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

/// Adds a source's samples from `first` on to (channel, time).
using Addition = std::function<void(std::size_t first, std::size_t count, std::span<float> by_channel)>;

Addition fixed_source(const Source& source, const SimulationOptions& options, Random random) {
  const MicrophoneArray& array = options.array;
  const double reach = array.travel(source.position, {});
  double farthest = 0;
  for (const Point& microphone : array.microphones)
    farthest = std::max(farthest, array.travel(source.position, microphone));
  std::vector<double> gains;
  std::vector<double> leads;
  for (const Point& microphone : array.microphones) {
    const double r = array.travel(source.position, microphone);
    if (std::min(r, reach) < 1e-6) fail_usage("a source lies on a microphone or at the origin");
    gains.push_back(pressure_of(source.level) * reach / r);
    leads.push_back((farthest - r) / array.sound_speed * options.sample_rate);
  }
  return std::bind_front(&HeardSource::add, HeardSource(source, options, random, gains, leads));
}

/// Sound that arrives at t set out at the τ for which τ + travel(τ) / c = t. That is solved at knots, which are so
/// close that a straight line between them errs by 20 µm.
class TurningSource {
 public:
  TurningSource(const Source& source, const SimulationOptions& options, Random random)
      : array_(options.array),
        rotation_{source.rpm, options.hub},
        position_(source.position),
        rate_(options.sample_rate),
        strength_(pressure_of(source.level) * array_.travel(position_, {})),
        fine_(source, options, random, std::vector<double>(phases, 1), fractions()) {
    const double radius = rotation_.radius(position_);
    const double speed = rotation_.speed_at(radius);
    const double mach = distance({}, array_.mach);
    if (speed > 0.9 * (1 - mach) * array_.sound_speed) fail_usage("at its rpm a source moves about as fast as sound");
    double farthest = 0;
    for (const Point& microphone : array_.microphones) {
      farthest = std::max(farthest, distance(microphone, position_) + 2 * radius);
      if (std::hypot(rotation_.radius(microphone) - radius, microphone[2] - position_[2]) < 1e-3)
        fail_usage("a source passes through a microphone");
    }
    if (farthest > 1e3) fail_usage("a source that turns must be within 1 km of the microphones");
    longest_ = static_cast<std::size_t>(farthest / (1 - mach) / array_.sound_speed * rate_) + 2;
    knot_step_ = static_cast<std::size_t>(std::clamp(rate_ * std::sqrt(8 * 2e-5 * radius) / (speed + 1e-9), 1.0, 64.0));
  }

  void operator()(std::size_t first, std::size_t count, std::span<float> by_channel) const {
    // The source's own clock runs `longest_` samples ahead, so that it is never negative.
    const std::size_t length = count + longest_ + 2;
    const Array by_phase(Type::float32, {phases, length});
    std::ranges::fill(by_phase.values<float>(), 0);
    fine_.add(first, length, by_phase.values<float>());
    const Array in_order = by_phase.transposed();
    parallel_tasks(array_.microphones.size(), [&, signal = in_order.values<float>().data()](std::size_t m) {
      double before = 0;
      double after = path(m, first / knot_step_ * knot_step_, 0);
      for (std::size_t n = first; n < first + count; ++n) {
        if (n % knot_step_ == 0 || n == first)
          before = std::exchange(after, path(m, (n / knot_step_ + 1) * knot_step_, after));
        const double r =
            before + (after - before) * static_cast<double>(n % knot_step_) / static_cast<double>(knot_step_);
        const double at = (static_cast<double>(n - first + longest_) - r * rate_ / array_.sound_speed) * phases;
        const auto whole = static_cast<std::size_t>(at);
        by_channel[m * count + n - first] += static_cast<float>(
            strength_ / r * (signal[whole] + (at - static_cast<double>(whole)) * (signal[whole + 1] - signal[whole])));
      }
    });
  }

 private:
  static constexpr std::size_t phases = 16;

  static std::vector<double> fractions() {
    std::vector<double> values(phases);
    for (std::size_t k = 0; k < phases; ++k) values[k] = static_cast<double>(k) / phases;
    return values;
  }

  [[nodiscard]] double path(std::size_t m, std::size_t sample, double guess) const {
    for (double last = infinity; std::abs(guess - last) > 1e-7;)
      last = std::exchange(guess, array_.travel(rotation_.at(position_, static_cast<double>(sample) / rate_ -
                                                                            guess / array_.sound_speed),
                                                array_.microphones[m]));
    return guess;
  }

  MicrophoneArray array_;
  Rotation rotation_;
  Point position_;
  double rate_;
  double strength_;
  HeardSource fine_;
  std::size_t longest_;
  std::size_t knot_step_;
};

}  // namespace

Dataset simulate_recording(const SimulationOptions& options, Report& report) {
  if (options.sources.empty() && !options.noise_level)
    fail_usage("needs a --source, as in --source x=0.1,y=0,z=1,level=80");
  const double length = std::round(options.duration * options.sample_rate);
  if (length < 1 || length > 1e11) fail_usage("--duration and --rate give {:.3g} samples; the most is 1e11", length);
  const std::size_t channels = options.array.microphones.size();
  options.array.check_scale(options.sample_rate / 2);
  std::vector<Addition> heard;
  heard.reserve(options.sources.size());
  for (const Source& source : options.sources) {
    const Random random = Random(options.seed, "source").child(heard.size());
    heard.push_back(source.rpm != 0 ? TurningSource(source, options, random) : fixed_source(source, options, random));
  }

  const auto samples = [=](std::size_t first, std::size_t count) {
    const Array by_channel(Type::float32, {channels, count});
    const auto values = by_channel.values<float>();
    parallel_tasks(channels, [&](std::size_t m) {
      std::vector<double> own(count);
      if (options.noise_level) Random(options.seed, "microphone").child(m).fill_normal(first, own);
      const double spread = pressure_of(options.noise_level.value_or(0));
      std::ranges::transform(own, &values[m * count], [=](double value) { return static_cast<float>(spread * value); });
    });
    for (const Addition& add : heard) add(first, count, values);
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
