#pragma once

#include <backsolve/acoustic/sources.hpp>
#include <backsolve/core/report.hpp>

#include <cstdint>

namespace backsolve::acoustic {

struct SimulationOptions {
  MicrophoneArray array;
  std::vector<Source> sources;
  Point hub{};  ///< Of the sources that turn.
  double sample_rate = 51200;
  double duration = 1;
  std::optional<double> noise_level;  ///< Of each microphone's own white noise, in dB re 20 µPa.
  std::uint64_t seed = 0;
};

/// The recording `time_data(time, channel)`, in pascals, of uncorrelated sources in a free field. Each source is a
/// function of continuous time that is sampled at each microphone's own delay, so no delay is rounded or interpolated.
/// One that turns is interpolated between 16 values a sample. Its motion shifts its pitch, and leaves its strength
/// alone.
Dataset simulate_recording(const SimulationOptions& options, Report& report);

}  // namespace backsolve::acoustic
