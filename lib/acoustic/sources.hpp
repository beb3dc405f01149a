#pragma once

#include <backsolve/acoustic/geometry.hpp>
#include <backsolve/core/number.hpp>

namespace backsolve::acoustic {

/// A monopole: a tone, or noise that is white within a band.
struct Source {
  Point position{};
  double level = 94;  ///< In dB re 20 µPa, as heard at the origin, over all its frequencies.
  double tone = 0;    ///< In hertz; 0 for noise.
  Interval band;
  double rpm = 0;  ///< About the hub. The position is that at time zero.
};

/// `x=0.1,y=0,z=1,level=80`, with `tone=2000`, `band=1000:5000` or `rpm=1200` where wanted.
Source parse_source(std::string_view text);

/// A table with the columns x, y, z and, where wanted, level, tone and rpm. An empty tone is noise.
std::vector<Source> read_sources(const Dataset& table);

}  // namespace backsolve::acoustic
