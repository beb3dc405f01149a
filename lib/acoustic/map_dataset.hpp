#pragma once

#include <backsolve/acoustic/lines.hpp>

namespace backsolve::acoustic {

struct MapPlan {
  Beamformer beamformer;
  Focus focus;
  LinePlan lines;
  std::vector<double> times;  ///< The middle of each slice, if there are any.
  std::string units;
};

/// Fills (line, point) for the plan's lines from `first` on, in one slice.
using LineMaps = std::function<void(std::size_t slice, std::size_t first, std::size_t count, std::span<float> maps)>;

/// Weighs the lines and adds them up to maps, or to the powers of regions, which are computed as they are read.
Dataset map_dataset(const MapPlan& plan, const LineMaps& line_maps, const BeamformOptions& options, Report& report);

}  // namespace backsolve::acoustic
