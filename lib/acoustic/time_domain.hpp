#pragma once

#include <backsolve/acoustic/measurement.hpp>

/// Delay and sum on the samples themselves, with true-level weights, at points that may turn with a rotor.
namespace backsolve::acoustic {

/// (time, point): what a source at each point alone would cause at the origin.
Variable focused_signals(const Measurement& measurement, const Points& points, const Rotation& rotation);

/// (line, point): the mean square of those signals in the given lines of a block, over a part of the measurement's
/// recording. The points are where they were at the file's time zero.
Array rotating_maps(const Measurement& measurement, const Recording& part, const Points& points,
                    const Rotation& rotation, const numeric::WelchOptions& welch, const Indices& lines,
                    const Report& report);

}  // namespace backsolve::acoustic
