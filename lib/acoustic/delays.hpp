#pragma once

#include <backsolve/acoustic/measurement.hpp>
#include <backsolve/core/memory.hpp>

/// What listening and turning maps share: the samples around a moment, and values between them.
namespace backsolve::acoustic {

/// A windowed sinc at fractions of a sample. Phase p of `phases` gives x(n + p / phases) = Σ_k tap(p, k)·x[n + k −
/// lead].
struct Interpolator {
  /// `cutoff` is in turns a sample.
  Interpolator(std::size_t tap_count, std::size_t phase_count, double cutoff);

  std::size_t length;
  std::size_t lead;
  std::size_t phases;
  Buffer<float> taps;
};

/// The farthest that any delay can be from that to the origin, in samples.
std::size_t reach_of(const Measurement& measurement, const Points& points, const Rotation& rotation);

/// (channel, time): calibrated samples from `before` ahead of `first` on. Beyond the recording they are zero.
Array padded_channels(const Measurement& measurement, std::size_t first, std::size_t before, std::size_t count);

}  // namespace backsolve::acoustic
