#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/vibration/options.hpp>

/// Welch's method as SciPy has it: a periodic window on each block less its mean, and one side.
namespace backsolve::vibration {

struct Spectrum {
  double spacing = 0;     ///< Of the lines, from 0 Hz.
  double resolution = 0;  ///< The inverse of a block's duration.
  std::vector<double> values;

  [[nodiscard]] std::vector<double> frequencies() const;
  /// With the variables `frequency` and `spectrum`, for the lines within a range.
  [[nodiscard]] Dataset dataset(const std::optional<Interval>& range, const std::string& units) const;
};

/// The user's settings, or else lines about a hertz apart, as far as eight blocks allow.
numeric::WelchOptions welch_for(const Signal& signal, const Options& options, numeric::Taper usual);

/// The mean square per hertz.
Spectrum density(const Signal& signal, const numeric::WelchOptions& welch);
/// The amplitude of a tone on each line. Blocks are padded with zeros to `length`, if that is longer.
Spectrum amplitudes(const Signal& signal, const numeric::WelchOptions& welch, std::size_t length = 0);

Dataset density_spectrum(const Signal& signal, const Options& options, Report& report);
Dataset amplitude_spectrum(const Signal& signal, const Options& options, Report& report);
/// The mean square in each band.
Dataset band_spectrum(const Signal& signal, const Options& options, Report& report);
/// The density of each block, computed as it is read.
Dataset spectrogram(const Signal& signal, const Options& options, Report& report);

}  // namespace backsolve::vibration
