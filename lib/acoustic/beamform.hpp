#pragma once

#include <backsolve/acoustic/options.hpp>
#include <backsolve/core/report.hpp>

namespace backsolve::acoustic {

/// Maps `power(frequency, y, x)` of a recording (time, channel) or of cross-spectra (frequency, channel, channel), or
/// whatever else the options ask for. The model gains a `beamformer` stage, which for delay-and-sum has all that is
/// needed to deconvolve them. Only a point-spread needs no input.
Dataset beamform(const std::vector<Dataset>& inputs, const BeamformOptions& given, Report& report);

/// Fails on options that do not go together.
void check_options(const BeamformOptions& options);

/// The beamformer that made a map. Fails unless that was delay-and-sum.
Beamformer beamformer_of(const Dataset& map);

/// Wavelength × distance / aperture at 1 kHz: about the width of the beam, within which a real source spreads.
struct BeamWidth {
  BeamWidth(const MicrophoneArray& array, const Focus& focus);
  double metres;
  double in_coordinates;  ///< Metres or degrees.
};

}  // namespace backsolve::acoustic
