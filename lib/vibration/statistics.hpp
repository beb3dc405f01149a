#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/vibration/options.hpp>

namespace backsolve::vibration {

/// Scalars: `mean`, and about it `rms`, `peak`, `crest_factor` and `kurtosis`, which is 3 for noise. For an
/// acceleration, a velocity or a displacement of known units also `velocity`: the root mean square from 10 to 1000 Hz,
/// in mm/s.
Dataset statistics(const Signal& signal, const Options& options, Report& report);

}  // namespace backsolve::vibration
