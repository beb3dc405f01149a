#pragma once

#include <backsolve/core/text.hpp>

#include <cstdint>

namespace backsolve::numeric {

enum class Taper : std::uint8_t { hann, hamming, blackman, rectangular, flat_top };
inline const Names taper_names{"hann", "hamming", "blackman", "rectangular", "flat-top"};

/// A symmetric window ends as it begins. A periodic one would, a sample later.
std::vector<double> window(Taper taper, std::size_t length, bool is_periodic);

/// How a recording is cut into blocks whose spectra are averaged.
struct WelchOptions {
  std::size_t block = 1024;
  double overlap = 0.5;
  Taper taper = Taper::hann;

  [[nodiscard]] std::size_t hop() const;
  /// Whole blocks only. Fails if there is none.
  [[nodiscard]] std::size_t block_count(std::size_t samples) const;
};

// For options.
std::size_t parse_block(std::string_view text);
double parse_overlap(std::string_view text);

}  // namespace backsolve::numeric
