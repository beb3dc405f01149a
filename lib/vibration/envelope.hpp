#pragma once

#include <backsolve/vibration/spectra.hpp>

namespace backsolve::vibration {

/// The amplitude spectrum of the size of a band's analytic signal. Impacts ring a resonance, and show here at their own
/// rate.
struct Envelope {
  Spectrum spectrum;
  double mean = 0;
  Interval band;
  double kurtosis = 0;  ///< Of the band's analytic signal, less that of noise.
};

/// Unless the options name a band, it is the one whose envelope has the clearest line among the most impulsive ones, of
/// which the whole spectrum may be one.
Envelope envelope_of(const Signal& signal, const Options& options, Report& report);

/// The median of the lines within `reach` hertz of a frequency.
double floor_near(const Spectrum& spectrum, double frequency, double reach);

}  // namespace backsolve::vibration
