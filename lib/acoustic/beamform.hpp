#pragma once

#include <backsolve/acoustic/cross_spectra.hpp>
#include <backsolve/acoustic/steering.hpp>
#include <backsolve/core/number.hpp>

namespace backsolve::acoustic {

struct BeamformOptions {
  std::optional<Points> microphones;
  std::optional<double> sound_speed;
  std::optional<double> sample_rate;
  std::optional<double> calibration;  ///< Pascals per unit of the input.
  Grid grid;
  /// Both ends are included, and a single frequency picks the nearest line. Without it: every line above 0 Hz.
  std::optional<Interval> frequencies;
  bool sum_lines = false;  ///< One map for the whole range.
  WelchOptions welch;
  Steering steering = Steering::true_level;
  bool keep_diagonal = false;
};

/// Delay-and-sum maps `power(frequency, y, x)` of a recording (time, channel) or of cross-spectra (frequency, channel,
/// channel). The model gains a `beamformer` stage with all that is needed to deconvolve them.
Dataset beamform(const Dataset& input, const BeamformOptions& options, Report& report);

/// The beamformer that made a map. Fails unless that was delay-and-sum.
Beamformer beamformer_of(const Dataset& map);

}  // namespace backsolve::acoustic
