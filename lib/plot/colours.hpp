#pragma once

#include <backsolve/plot/figure.hpp>

#include <cstdint>

namespace backsolve::plot {

/// 0xRRGGBB
using Colour = std::uint32_t;

inline constexpr std::uint32_t opaque = 0xFF000000;
inline constexpr Colour ink = 0x202020;
inline constexpr Colour paper = 0xFFFFFF;

/// At `share`, which is clamped to [0, 1].
Colour colour_at(Colours colours, double share);

/// Colours that readers with any colour vision can tell apart (Okabe and Ito).
Colour curve_colour(std::size_t index);

}  // namespace backsolve::plot
