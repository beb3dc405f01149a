#include <backsolve/acoustic/delays.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>

namespace backsolve::acoustic {

Interpolator::Interpolator(std::size_t tap_count, std::size_t phase_count, double cutoff)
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

}  // namespace backsolve::acoustic
