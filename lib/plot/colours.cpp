#include <backsolve/plot/colours.hpp>

#include <array>
#include <cmath>

namespace backsolve::plot {
namespace {

// Viridis and inferno (Smith and van der Walt, CC0) and Brewer's red-blue, at each tenth.
constexpr std::size_t stops = 11;
constexpr std::array<std::array<Colour, stops>, 4> ramps{{
    {0x440154, 0x482475, 0x414487, 0x355F8D, 0x2A788E, 0x21918C, 0x22A884, 0x44BF70, 0x7AD151, 0xBDDF26, 0xFDE725},
    {0x000004, 0x160B39, 0x420A68, 0x6A176E, 0x932667, 0xBC3754, 0xDD513A, 0xF37819, 0xFCA50A, 0xF6D746, 0xFCFFA4},
    {0x000000, 0x1A1A1A, 0x333333, 0x4D4D4D, 0x666666, 0x808080, 0x999999, 0xB3B3B3, 0xCCCCCC, 0xE6E6E6, 0xFFFFFF},
    {0x053061, 0x2166AC, 0x4393C3, 0x92C5DE, 0xD1E5F0, 0xF7F7F7, 0xFDDBC7, 0xF4A582, 0xD6604D, 0xB2182B, 0x67001F},
}};

}  // namespace

Colour colour_at(Colours colours, double share) {
  const double position = std::clamp(share, 0.0, 1.0) * (stops - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(position), stops - 2);
  const auto& ramp = ramps.at(static_cast<std::size_t>(colours));
  Colour mixed = 0;
  for (const unsigned shift : {0U, 8U, 16U}) {
    const auto channel = [&](std::size_t stop) { return static_cast<double>((ramp.at(stop) >> shift) & 0xFFU); };
    mixed |= static_cast<Colour>(
                 std::lround(std::lerp(channel(below), channel(below + 1), position - static_cast<double>(below))))
             << shift;
  }
  return mixed;
}

Colour curve_colour(std::size_t index) {
  constexpr std::array<Colour, 8> colours{0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7,
                                          0xE69F00, 0x56B4E9, 0x000000, 0x999999};
  return colours.at(index % colours.size());
}

}  // namespace backsolve::plot
