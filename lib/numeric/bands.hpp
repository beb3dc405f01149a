#pragma once

#include <backsolve/core/number.hpp>

#include <span>

namespace backsolve::numeric {

/// Some lines of a spectrum, by their positions in it.
struct Band {
  double centre;
  std::vector<std::size_t> lines;
};

/// The bands of 1/n octave about 1000·2^(k/n) Hz within `centres`, which may be the rounded, nominal ones; or the one
/// about a single frequency. A band at f has the lines in [f·2^(−1/2n), f·2^(1/2n)). Those that have none, or reach
/// beyond the spectrum, are left out.
std::vector<Band> octave_bands(std::span<const double> frequencies, std::size_t per_octave, Interval centres);

/// `octave`, `third`, or the bands in an octave.
std::size_t parse_bands(std::string_view text);

/// The factor on power, after IEC 61672.
double a_weighting(double frequency);

}  // namespace backsolve::numeric
