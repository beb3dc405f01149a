#pragma once

#include <backsolve/acoustic/channel_health.hpp>
#include <backsolve/acoustic/options.hpp>
#include <backsolve/core/recording.hpp>

namespace backsolve::acoustic {

/// What an array measured, in the channels that count.
struct Measurement {
  /// The inputs are one recording or its cross-spectra, or recordings whose channels go side by side.
  Measurement(const std::vector<Dataset>& inputs, const BeamformOptions& options, Report& report);

  /// Leaves out the channels that `health` finds bad, and returns the positions that the others had.
  Indices keep_usable(const ChannelHealth& health, const BeamformOptions& options, Report& report);
  /// The same after a reading of the whole recording.
  void inspect(const BeamformOptions& options, Report& report);

  std::optional<Recording> recording;
  /// Or else (frequency, channel, channel), of which `keep_usable` leaves it to the reader to pick the channels.
  Variable spectra;
  std::vector<double> frequencies;

  MicrophoneArray array;
  Indices numbers;            ///< Of each channel in the input, from 1.
  std::vector<double> gains;  ///< Into pascals, if it is calibrated.
  std::string power_units;    ///< Empty unless it is.
};

/// The main variable of a file as one factor for each channel.
std::vector<double> read_calibration(const Dataset& file);

}  // namespace backsolve::acoustic
