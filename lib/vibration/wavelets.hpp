#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/vibration/options.hpp>

namespace backsolve::vibration {

/// (frequency, time): the size of the transform by Morlet's wavelet of ω₀ = 6, scaled so that a tone reads its
/// amplitude. Each column is the root mean square over its samples.
Dataset scalogram(const Signal& signal, const Options& options, Report& report);

/// The mean square in each level of the undecimated Daubechies-3 transform of the periodic signal, and in what is left
/// below them. They add up to the variance.
Dataset wavelet_bands(const Signal& signal, const Options& options, Report& report);

}  // namespace backsolve::vibration
