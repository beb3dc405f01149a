#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/report.hpp>

#include <optional>

namespace backsolve::field {

struct PeakOptions {
  std::size_t count = 10;  ///< The most for each frame or frequency.
  /// For sound: how far below each map's strongest to look, in decibels. Default: 10, or 15 once deconvolved.
  std::optional<double> range;
  std::optional<double> above;
  /// In the units of the coordinates. A peak this near a stronger one is part of it. Default: the neighbouring points,
  /// and for deconvolved sound whatever else within the beam's width the data cannot tell apart.
  std::optional<double> radius;
};

/// The peaks of a curve, map or volume as a table, strongest first, for each frame or frequency.
///
/// In a deconvolved sound map a source is spread over a few points, so its power is their sum and its position their
/// centroid. Anywhere else a peak is a local maximum, placed between the points by a parabola. In other maps than sound
/// it must also stand out as a hot spot, and gets its area, mean, surroundings and rise.
Dataset find_peaks(const Dataset& dataset, const PeakOptions& options, Report& report);

}  // namespace backsolve::field
