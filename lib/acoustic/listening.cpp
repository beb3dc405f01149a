#include <backsolve/acoustic/delays.hpp>
#include <backsolve/acoustic/time_domain.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/simd.hpp>

#include <numeric>

namespace backsolve::acoustic {
namespace {

/// Of the interpolation for listening.
constexpr std::size_t listening_taps = 32;
constexpr std::uint32_t listening_phases = 256;

/// The samples that a fixed focus computes at once, in the widest registers.
constexpr std::size_t packs_at_once = 8;
constexpr std::size_t most_at_once = packs_at_once * 16;

/// The delays and weights that focus the array on a point. Output sample n is what reaches the origin at that sample.
class Aim {
 public:
  Aim(const Measurement& measurement, const Point& point, const Interpolator& sinc, const Array& padded,
      std::size_t reach)
      : array_(measurement.array),
        sinc_(sinc),
        samples_(padded.values<float>().data()),
        stride_(padded.shape()[1]),
        to_origin_(array_.travel(point, {})),
        per_metre_(measurement.recording->rate / array_.sound_speed * listening_phases),
        lead_(static_cast<double>(reach * listening_phases)),
        weights_(array_.microphones.size()),
        delays_(weights_.size()) {
    move_to(point);
  }

  [[nodiscard]] double seconds_to_origin() const { return to_origin_ / array_.sound_speed; }

  void move_to(const Point& now) {
    for (std::size_t m = 0; m < weights_.size(); ++m) {
      const double path = array_.travel(now, array_.microphones[m]);
      weights_[m] = static_cast<float>(to_origin_ / path);
      // Never negative, so truncating rounds it, and without a call.
      const double delay = (path - to_origin_) * per_metre_ + lead_ + 0.5;
      delays_[m] = static_cast<std::int32_t>(delay);
    }
    energy_ = std::inner_product(weights_.begin(), weights_.end(), weights_.begin(), 0.0F);
  }

  /// Sample n, with the taps in the lanes.
  template <class P>
  [[nodiscard]] float sample(std::size_t n) const {
    constexpr std::size_t lanes = sizeof(P) / sizeof(float);
    P sum = {};
    for (std::size_t m = 0; m < weights_.size(); ++m) {
      P own = {};
#pragma GCC unroll 8
      for (std::size_t k = 0; k < listening_taps; k += lanes) {
        P a;
        P b;
        load(a, samples_of(m) + n + k);
        load(b, taps_of(m) + k);
        own += a * b;
      }
      sum += weights_[m] * own;
    }
    float total = 0;
    for (std::size_t k = 0; k < lanes; ++k) total += sum[k];
    return total / energy_;
  }

  /// `packs_at_once` packs of samples from n on, with time in the lanes, which takes half the loads.
  template <class P>
  void samples(std::size_t n, float* out) const {
    constexpr std::size_t lanes = sizeof(P) / sizeof(float);
    std::array<P, packs_at_once> sums{};
    for (std::size_t m = 0; m < weights_.size(); ++m) {
      for (std::size_t k = 0; k < listening_taps; ++k) {
        const float tap = weights_[m] * taps_of(m)[k];
#pragma GCC unroll 8
        for (std::size_t j = 0; j < packs_at_once; ++j) {
          P a;
          load(a, samples_of(m) + n + k + j * lanes);
          sums[j] += tap * a;
        }
      }
    }
    for (std::size_t j = 0; j < packs_at_once; ++j) store(sums[j] / energy_, out + j * lanes);
  }

 private:
  [[nodiscard]] const float* samples_of(std::size_t m) const {
    return samples_ + m * stride_ + static_cast<std::uint32_t>(delays_[m]) / listening_phases;
  }
  [[nodiscard]] const float* taps_of(std::size_t m) const {
    return sinc_.taps.data() + static_cast<std::uint32_t>(delays_[m]) % listening_phases * listening_taps;
  }

  const MicrophoneArray& array_;
  const Interpolator& sinc_;
  const float* samples_;  // (channel, time)
  std::size_t stride_;
  double to_origin_;
  double per_metre_;  // phases
  double lead_;
  std::vector<float> weights_;
  std::vector<std::int32_t> delays_;  // in phases
  float energy_ = 0;
};

/// The signal of one point, with its values `step` apart. Sample 0 is at the time `start`.
void focus_on(Aim aim, const Point& point, const Rotation& rotation, double start, double rate, Range range, float* out,
              std::size_t step) {
  with_widest_vectors([&](auto width) {
    using P = Pack<float, decltype(width)>;
    if (rotation.turns()) {
      for (std::size_t n = range.begin; n < range.end; ++n) {
        aim.move_to(rotation.at(point, start + static_cast<double>(n) / rate - aim.seconds_to_origin()));
        out[n * step] = aim.sample<P>(n);
      }
      return;
    }
    std::array<float, packs_at_once * sizeof(P) / sizeof(float)> block{};
    for (std::size_t n = range.begin; n < range.end; n += block.size()) {
      aim.samples<P>(n, block.data());
      for (std::size_t i = 0; i < std::min(block.size(), range.end - n); ++i) out[(n + i) * step] = block[i];
    }
  });
}

}  // namespace

Variable focused_signals(const Measurement& measurement, const Points& points, const Rotation& rotation) {
  const std::size_t reach = reach_of(measurement, points, rotation);
  const auto read = [=, sinc = Interpolator(listening_taps, listening_phases, 0.5)](std::size_t first,
                                                                                    std::size_t count) {
    Array signals(Type::float32, {count, points.size()});
    const std::size_t part = std::max(measurement.recording->samples.slab_rows() / 2, 2 * reach);
    for (std::size_t done = 0; done < count; done += part) {
      const std::size_t length = std::min(part, count - done);
      const Array padded = padded_channels(measurement, first + done, reach + sinc.lead,
                                           length + 2 * reach + sinc.length + most_at_once);
      const double rate = measurement.recording->rate;
      const double start = measurement.recording->start + static_cast<double>(first + done) / rate;
      parallel_ranges(length, 256, [&](Range range) {
        for (std::size_t p = 0; p < points.size(); ++p)
          focus_on({measurement, points[p], sinc, padded, reach}, points[p], rotation, start, rate, range,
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

}  // namespace backsolve::acoustic
