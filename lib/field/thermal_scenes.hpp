#pragma once

#include <backsolve/core/frames.hpp>
#include <backsolve/core/random.hpp>

#include <array>

/// Scenes in degrees Celsius.
namespace backsolve::field {

/// Soft and sharp shapes that add their warmth to a room's.
void paint_thermal(Random random, Extent extent, std::span<float> picture);

/// By label: a wall, painted casings, bare pipes, and flanges of oxidised steel.
inline constexpr std::array<float, 4> machinery_emissivities{0.95F, 0.9F, 0.3F, 0.65F};
/// Parts that hide each other, each with one temperature.
void paint_machinery(Random random, Extent extent, std::span<float> picture, std::span<std::uint8_t> labels);

}  // namespace backsolve::field
