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

}  // namespace backsolve::acoustic
