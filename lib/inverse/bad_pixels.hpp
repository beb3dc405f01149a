#pragma once

#include <backsolve/core/number.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/inverse/psf.hpp>

#include <span>

namespace backsolve::inverse {

/// Which pixels measure nothing, beside those that are NaN or infinite.
struct PixelRules {
  double saturation = infinity;  ///< Values from this one on.
  Indices dead = {};             ///< In every frame.
  bool detects = true;           ///< Whether to look for more in the picture itself.
};

struct BadPixels {
  Indices all;  ///< Ascending.
  Indices saturated = {};
};

/// In a noisy picture, a plateau at the top is saturated. Dead are a lowest value far below all others, and a pixel
/// that stands out from its neighbours as no point behind this blur could.
template <class T>
BadPixels find_bad_pixels(std::span<const T> values, const Optics& optics, const PixelRules& rules);

/// Gives each gap the mean of its neighbours, from the rim of a patch inwards.
template <class T>
void fill_from_neighbours(Extent picture, const Indices& gaps, std::span<T> values);

}  // namespace backsolve::inverse
