#pragma once

#include <backsolve/acoustic/measurement.hpp>
#include <backsolve/numeric/bands.hpp>

namespace backsolve::acoustic {

/// The lines that are computed, and how they add up to maps.
struct LinePlan {
  LinePlan(const std::vector<double>& available, const BeamformOptions& options);

  Indices positions;  ///< Among those available.
  std::vector<double> frequencies;
  std::vector<double> centres;  ///< Of each map,
  Indices starts;               ///< and where its lines start, with the end of the last.

  [[nodiscard]] std::size_t most_lines() const;
};

/// The options with a block that resolves the lowest band, as far as that many samples allow, or with only the bands
/// that the block resolves if no frequencies are asked for.
BeamformOptions resolving_bands(BeamformOptions options, double rate, std::size_t samples);

/// The frequencies of the lines of a recording. Fails if the options ask for any beyond them.
std::vector<double> available_lines(double rate, const BeamformOptions& options);

/// The stretches of a recording that get maps of their own; without `--every`, the whole.
std::vector<Recording> time_slices(const Recording& recording, const BeamformOptions& options, Report& report);

/// The calibrated cross-spectra of the plan's lines from `first` on, in one slice. They are complex64 (line, m, n), and
/// their lower triangles count.
using LineSpectra = std::function<Array(std::size_t slice, std::size_t first, std::size_t count)>;

/// Leaves the measurement with its usable channels.
LineSpectra measured_spectra(Measurement& measurement, const LinePlan& plan, const BeamformOptions& options,
                             Report& report);

/// Of one source with a power of one in each line.
LineSpectra spectra_of_source(const Beamformer& beamformer, const Point& source, const LinePlan& plan);

}  // namespace backsolve::acoustic
