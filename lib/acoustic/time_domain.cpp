#include <backsolve/acoustic/block_transform.hpp>
#include <backsolve/acoustic/time_domain.hpp>
#include <backsolve/core/error.hpp>

#include <numeric>

namespace backsolve::acoustic {
namespace {

/// Of the interpolation for listening.
constexpr std::size_t listening_taps = 32;
constexpr std::uint32_t listening_phases = 256;

/// A windowed sinc at fractions of a sample. Phase p of `phases` gives x(n + p / phases) = Σ_k tap(p, k)·x[n + k −
/// lead].
struct Interpolator {
  /// `cutoff` is in turns a sample.
  Interpolator(std::size_t tap_count, std::size_t phase_count, double cutoff)
      : length(round_up(tap_count, 16)), lead(length / 2 - 1), phases(phase_count), taps(phases * length) {
    const std::vector<double> window = numeric::window(numeric::Taper::blackman, taps.size(), true);
    for (std::size_t i = 0; i < taps.size(); ++i) {
      const std::size_t phase = i / length;
      const double offset = static_cast<double>(i % length) - static_cast<double>(lead) -
                            static_cast<double>(phase) / static_cast<double>(phases);
      const double sinc = offset == 0 ? 2 * cutoff : std::sin(2 * pi * cutoff * offset) / (pi * offset);
      taps[i] = static_cast<float>(sinc * window[((i % length + 1) * phases - phase) % taps.size()]);
    }
  }

  std::size_t length;
  std::size_t lead;
  std::size_t phases;
  Buffer<float> taps;
};

/// The farthest that any delay can be from that to the origin, in samples.
std::size_t reach_of(const Measurement& measurement, const Points& points, const Rotation& rotation) {
  const MicrophoneArray& array = measurement.array;
  (void)vector_energies({array}, Role::source, points);  // fails on a microphone
  double reach = 0;
  for (const Point& microphone : array.microphones) reach = std::max(reach, distance({}, microphone));
  if (rotation.turns()) reach += 2 * std::hypot(rotation.hub[0], rotation.hub[1]);
  double radius = 0;
  for (const Point& point : points) radius = std::max(radius, rotation.radius(point));
  const double mach = distance({}, array.mach);
  if (rotation.turns() && mach > 0) reach += 2 * radius;
  if (rotation.speed_at(radius) > 0.9 * array.sound_speed)
    fail_usage("at this --rpm the farthest focus point moves about as fast as sound");
  const double samples = reach / (1 - mach) / array.sound_speed * measurement.recording->rate;
  require_memory(1e3 * samples * static_cast<double>(array.microphones.size()),
                 "the delays of an array so far from the origin");
  return static_cast<std::size_t>(samples) + 2;
}

/// (channel, time): calibrated samples from `before` ahead of `first` on. Beyond the recording they are zero.
Array padded_channels(const Measurement& measurement, std::size_t first, std::size_t before, std::size_t count) {
  const Variable& samples = measurement.recording->samples;
  const std::size_t channels = samples.shape[1];
  const std::size_t skipped = before - std::min(before, first);
  const std::size_t from = first + skipped - before;
  const std::size_t taken = std::min(count - skipped, samples.rows() - from);
  const Array read = samples.read(from, taken).as(Type::float32).transposed();
  Array padded(Type::float32, {channels, count});
  parallel_ranges(channels, 4, [&](Range range) {
    for (std::size_t m = range.begin; m < range.end; ++m) {
      const std::span<float> row = padded.rows(m, 1).values<float>();
      std::ranges::fill(row, 0);
      std::ranges::transform(read.rows(m, 1).values<float>(), &row[skipped],
                             [gain = static_cast<float>(measurement.gains[m])](float value) { return gain * value; });
    }
  });
  return padded;
}

/// Points side by side for vector code.
struct Lanes {
  explicit Lanes(std::size_t count) : x(count), y(count), z(count) {}
  void set(std::size_t lane, const Point& point) {
    x[lane] = static_cast<float>(point[0]);
    y[lane] = static_cast<float>(point[1]);
    z[lane] = static_cast<float>(point[2]);
  }
  Buffer<float> x;
  Buffer<float> y;
  Buffer<float> z;
};

/// The signal of one point. Output sample n is what reaches the origin at that sample.
void focus_on(const Measurement& measurement, const Point& point, const Rotation& rotation, const Interpolator& sinc,
              const Array& padded, std::size_t reach, std::size_t first, Range range, float* out, std::size_t step) {
  const MicrophoneArray& array = measurement.array;
  const Recording& recording = *measurement.recording;
  const std::size_t channels = array.microphones.size();
  const double to_origin = array.travel(point, {});
  const double per_metre = recording.rate / array.sound_speed * static_cast<double>(sinc.phases);
  std::vector<float> weights(channels);
  std::vector<std::int32_t> delays(channels);
  with_widest_vectors([&](auto width) {
    using P = Pack<float, decltype(width)>;
    constexpr std::size_t lanes = sizeof(P) / sizeof(float);
    const float* all = padded.values<float>().data();
    const std::size_t stride = padded.shape()[1];
    float energy = 0;
    for (std::size_t n = range.begin; n < range.end; ++n) {
      if (rotation.turns() || n == range.begin) {
        const Point now = rotation.at(
            point, recording.start + static_cast<double>(first + n) / recording.rate - to_origin / array.sound_speed);
        for (std::size_t m = 0; m < channels; ++m) {
          const double path = array.travel(now, array.microphones[m]);
          weights[m] = static_cast<float>(to_origin / path);
          // Never negative, so truncating rounds it, and without a call.
          const double delay = (path - to_origin) * per_metre + static_cast<double>(reach * sinc.phases) + 0.5;
          delays[m] = static_cast<std::int32_t>(delay);
        }
        energy = std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0F);
      }
      P sum = {};
      for (std::size_t m = 0; m < channels; ++m) {
        const float* samples = all + m * stride + n + static_cast<std::uint32_t>(delays[m]) / listening_phases;
        const float* taps =
            sinc.taps.data() + static_cast<std::uint32_t>(delays[m]) % listening_phases * listening_taps;
        P own = {};
#pragma GCC unroll 8
        for (std::size_t k = 0; k < listening_taps; k += lanes) {
          P a;
          P b;
          load(a, samples + k);
          load(b, taps + k);
          own += a * b;
        }
        sum += weights[m] * own;
      }
      float total = 0;
      for (std::size_t k = 0; k < lanes; ++k) total += sum[k];
      out[n * step] = total / energy;
    }
  });
}

/// Maps a hop at a time. The channels are filtered and made so fine that the nearest value serves, and the focused
/// signals need only be sampled for the highest line.
class RotatingFocus {
 public:
  static constexpr std::size_t tile = 16;

  RotatingFocus(const Measurement& measurement, const Points& points, const Rotation& rotation,
                const numeric::WelchOptions& welch, std::size_t highest_line)
      : measurement_(measurement),
        rotation_(rotation),
        reach_(reach_of(measurement, points, rotation)),
        places_(round_up(points.size(), tile)),
        to_origin_(places_.x.size()) {
    const MicrophoneArray& array = measurement.array;
    double mach = 0;
    for (std::size_t p = 0; p < to_origin_.size(); ++p) {
      const Point& point = points[std::min(p, points.size() - 1)];
      const double path = array.travel(point, {});
      to_origin_[p] = static_cast<float>(path);
      places_.set(p, rotation.at(point, -path / array.sound_speed));
      mach = std::max(mach, rotation.speed_at(rotation.radius(point)) / array.sound_speed);
    }
    // In turns a sample, with room for the window's skirt and for the Doppler shift.
    const double highest = static_cast<double>(highest_line + 3) / static_cast<double>(welch.block);
    const double passed = highest / (1 - mach);
    const auto stopped = [&](std::size_t step) { return (1 / static_cast<double>(step) - highest) / (1 + mach); };
    while (welch.block % (2 * step_) == 0 && welch.hop() % (2 * step_) == 0 && welch.block >= 64 * step_ &&
           stopped(2 * step_) > 1.3 * passed)
      step_ *= 2;
    const double cutoff = std::min(0.5, (passed + stopped(step_)) / 2);
    sinc_.emplace(static_cast<std::size_t>(2.75 / std::max(cutoff - passed, 0.1 * cutoff)),
                  static_cast<std::size_t>(std::ceil(32 * std::min(passed, 0.5))), cutoff);
  }

  [[nodiscard]] std::size_t step() const { return step_; }
  [[nodiscard]] std::size_t tiles() const { return to_origin_.size() / tile; }

  /// For the input's samples from `first` on.
  void prepare(std::size_t first, std::size_t count) {
    const Interpolator& sinc = *sinc_;
    const std::size_t length = count + 2 * reach_;
    const Array padded = padded_channels(measurement_, first, reach_ + sinc.lead, length + sinc.length);
    first_ = first;
    fine_ = Array(Type::float32, {padded.shape()[0], length * sinc.phases});
    parallel_tasks(padded.shape()[0], [&](std::size_t m) {
      Buffer<float> sums(length);
      float* out = fine_.rows(m, 1).values<float>().data();
      for (std::size_t phase = 0; phase < sinc.phases; ++phase) {
        std::ranges::fill(sums, 0);
        with_widest_vectors([&, in = padded.rows(m, 1).values<float>().data(), to = sums.data()](auto /*width*/) {
          for (std::size_t k = 0; k < sinc.length; k += 4) {
            const float* tap = &sinc.taps[phase * sinc.length + k];
#pragma omp simd
            for (std::size_t n = 0; n < length; ++n)
              to[n] += tap[0] * in[n + k] + tap[1] * in[n + k + 1] + tap[2] * in[n + k + 2] + tap[3] * in[n + k + 3];
          }
        });
        for (std::size_t n = 0; n < length; ++n) out[n * sinc.phases + phase] = sums[n];
      }
    });
  }

  /// (time, point) of one tile, every `step` samples.
  void focus(std::size_t index, std::size_t count, float* out) const {
    const MicrophoneArray& array = measurement_.array;
    const Recording& recording = *measurement_.recording;
    const auto per_metre = static_cast<float>(recording.rate / array.sound_speed * static_cast<double>(sinc_->phases));
    const float* fine = fine_.values<float>().data();
    const std::size_t stride = fine_.shape()[1];
    const std::size_t channels = array.microphones.size();
    const std::array mach{static_cast<float>(array.mach[0]), static_cast<float>(array.mach[1]),
                          static_cast<float>(array.mach[2])};
    Buffer<float> weights(channels * tile);
    Buffer<std::int32_t> positions(channels * tile);
    with_widest_vectors([&](auto /*width*/) {
      const float* to_origin = &to_origin_[index * tile];
      const float* z = &places_.z[index * tile];
      for (std::size_t n = 0; n < count; ++n, out += tile) {
        const std::complex<float> turn(
            rotation_.turn(recording.start + static_cast<double>(first_ + n * step_) / recording.rate));
        const std::complex<float> hub(std::complex(rotation_.hub[0], rotation_.hub[1]));
        std::array<float, tile> x;
        std::array<float, tile> y;
        std::array<float, tile> energy{};
        for (std::size_t p = 0; p < tile; ++p) {
          const std::complex<float> now =
              hub + turn * (std::complex(places_.x[index * tile + p], places_.y[index * tile + p]) - hub);
          x[p] = now.real();
          y[p] = now.imag();
        }
        const float middle = static_cast<float>((reach_ + n * step_) * sinc_->phases) + 0.5F;
        for (std::size_t m = 0; m < channels; ++m) {
          const std::array at{static_cast<float>(array.microphones[m][0]), static_cast<float>(array.microphones[m][1]),
                              static_cast<float>(array.microphones[m][2])};
          float* weight = &weights[m * tile];
          std::int32_t* position = &positions[m * tile];
#pragma omp simd
          for (std::size_t p = 0; p < tile; ++p) {
            const float path = travel(x[p] - at[0], y[p] - at[1], z[p] - at[2], mach);
            weight[p] = to_origin[p] / path;
            energy[p] += weight[p] * weight[p];
            position[p] = static_cast<std::int32_t>(middle + (path - to_origin[p]) * per_metre);
          }
        }
        std::array<float, tile> sums{};
        for (std::size_t m = 0; m < channels; ++m) {
          const float* own = fine + m * stride;
#pragma omp simd
          for (std::size_t p = 0; p < tile; ++p) sums[p] += weights[m * tile + p] * own[positions[m * tile + p]];
        }
        for (std::size_t p = 0; p < tile; ++p) out[p] = sums[p] / energy[p];
      }
    });
  }

 private:
  const Measurement& measurement_;
  Rotation rotation_;
  std::size_t reach_;
  Lanes places_;  // when what reaches the origin at time zero set out
  Buffer<float> to_origin_;
  std::size_t step_ = 1;
  std::optional<Interpolator> sinc_;
  std::size_t first_ = 0;
  Array fine_;
};

}  // namespace

Variable focused_signals(const Measurement& measurement, const Points& points, const Rotation& rotation) {
  const std::size_t reach = reach_of(measurement, points, rotation);
  const auto read = [=, sinc = Interpolator(listening_taps, listening_phases, 0.5)](std::size_t first,
                                                                                    std::size_t count) {
    Array signals(Type::float32, {count, points.size()});
    const std::size_t part = std::max(measurement.recording->samples.slab_rows() / 2, 2 * reach);
    for (std::size_t done = 0; done < count; done += part) {
      const std::size_t length = std::min(part, count - done);
      const Array padded =
          padded_channels(measurement, first + done, reach + sinc.lead, length + 2 * reach + sinc.length);
      parallel_ranges(length, 256, [&](Range range) {
        for (std::size_t p = 0; p < points.size(); ++p)
          focus_on(measurement, points[p], rotation, sinc, padded, reach, first + done, range,
                   &signals.values<float>()[done * points.size() + p], points.size());
      });
    }
    return signals;
  };
  return {"time_data",
          {"time", "channel"},
          {measurement.recording->samples.rows(), points.size()},
          Type::float32,
          {{"sample_freq", measurement.recording->rate}},
          read};
}

Array rotating_maps(const Measurement& measurement, const Recording& part, const Points& points,
                    const Rotation& rotation, const numeric::WelchOptions& welch, const Indices& lines,
                    const Report& report) {
  constexpr std::size_t tile = RotatingFocus::tile;
  RotatingFocus focus(measurement, points, rotation, welch, std::ranges::max(lines));
  numeric::WelchOptions coarse = welch;
  coarse.block /= focus.step();
  const BlockTransform transform(coarse, tile, lines);
  const std::size_t blocks = welch.block_count(part.samples.rows());
  const auto start = static_cast<std::size_t>(std::llround((part.start - measurement.recording->start) * part.rate));
  const Array signals(Type::float32, {focus.tiles(), coarse.block, tile});
  Array maps(Type::float32, {lines.size(), points.size()});
  const std::span<float> powers = maps.values<float>();
  std::ranges::fill(powers, 0);
  for (std::size_t block = 0; block < blocks; ++block) {
    const std::size_t fresh = block == 0 ? welch.block : welch.hop();
    focus.prepare(start + block * welch.hop() + welch.block - fresh, fresh);
    parallel_ranges(focus.tiles(), 1, [&](Range range) {
      Buffer<std::complex<float>> spectra(lines.size() * tile + 1);
      for (std::size_t t = range.begin; t < range.end; ++t) {
        const std::span<float> own = signals.rows(t, 1).values<float>();
        const std::size_t added = fresh / focus.step() * tile;
        std::shift_left(own.begin(), own.end(), static_cast<std::ptrdiff_t>(added));
        focus.focus(t, fresh / focus.step(), &own[own.size() - added]);
        transform.run(own.data(), spectra.data(), tile);
        for (std::size_t l = 0; l < lines.size(); ++l) {
          const auto scale = static_cast<float>(transform.power_scale(l) / static_cast<double>(blocks));
          for (std::size_t p = t * tile; p < std::min(points.size(), (t + 1) * tile); ++p)
            powers[l * points.size() + p] += scale * std::norm(spectra[l * tile + p % tile]);
        }
      }
    });
    report.progress(block, blocks);
  }
  return maps;
}

}  // namespace backsolve::acoustic
