#pragma once

#include <backsolve/acoustic/focus.hpp>
#include <backsolve/acoustic/methods.hpp>
#include <backsolve/acoustic/regions.hpp>
#include <backsolve/acoustic/rotation.hpp>
#include <backsolve/numeric/welch.hpp>

namespace backsolve::acoustic {

struct BeamformOptions {
  ArrayOptions array;

  std::optional<double> sample_rate;
  std::vector<double> calibration;  ///< Pascals per unit of the input: one for all channels, or one for each.
  std::optional<Interval> seconds;
  Indices excluded;  ///< Channels, from 1.
  bool trusts_channels = false;

  Grid grid;
  std::optional<Points> points;
  Rotation rotation;

  /// Both ends are included, and a single frequency picks the nearest line. Without it: every line above 0 Hz.
  std::optional<Interval> frequencies;
  bool sum_lines = false;  ///< One map for the whole range.
  std::optional<std::size_t> bands_per_octave;
  bool is_a_weighted = false;
  std::optional<double> slice_seconds;
  numeric::WelchOptions welch;
  bool is_block_fixed = false;  ///< Otherwise it grows until the lowest band has enough lines.

  Steering steering = Steering::true_level;
  bool keep_diagonal = false;
  MethodOptions method;

  // Results other than maps of the input.
  std::vector<Region> regions;
  bool wants_cross_spectra = false;
  std::optional<Point> lone_source;  ///< Whose map is the array's point-spread.
  Points listening;
};

}  // namespace backsolve::acoustic
