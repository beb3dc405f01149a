#include <backsolve/core/number.hpp>
#include <backsolve/field/thermal_scenes.hpp>

#include <algorithm>
#include <array>
#include <complex>

namespace backsolve::field {
namespace {

/// A warm or cool object: a box with round corners, which may be a disc, a plate or a wire.
struct Part {
  double x;
  double y;
  double half_length;
  double half_width;
  double corner;
  double edge;  // the width over which it fades, in pixels
  double angle;
  double rise;  // in kelvin

  /// Calls `visit(pixel, its distance outside the outline)` as far as the fading reaches.
  template <class Visit>
  void for_pixels(Extent extent, const Visit& visit) const {
    const double reach = std::hypot(half_length, half_width) + 3 * edge;
    const auto within = [&](double position, std::size_t length) {
      return static_cast<std::size_t>(std::clamp(position, 0.0, static_cast<double>(length)));
    };
    const std::complex<double> turn = std::polar(1.0, -angle);
    for (std::size_t row = within(y - reach, extent.rows); row < within(y + reach + 1, extent.rows); ++row) {
      for (std::size_t column = within(x - reach, extent.columns); column < within(x + reach + 1, extent.columns);
           ++column) {
        const std::complex<double> local =
            turn * std::complex(static_cast<double>(column) - x, static_cast<double>(row) - y);
        const double along = std::abs(local.real()) - half_length + corner;
        const double across = std::abs(local.imag()) - half_width + corner;
        if (across - corner > 3 * edge) continue;
        const double outside = std::sqrt(square(std::max(along, 0.0)) + square(std::max(across, 0.0))) +
                               std::min(std::max(along, across), 0.0) - corner;
        if (outside <= 3 * edge) visit(row * extent.columns + column, outside);
      }
    }
  }

  void paint(Extent extent, std::span<float> picture) const {
    for_pixels(extent, [&](std::size_t pixel, double outside) {
      picture[pixel] += static_cast<float>(outside < -3 * edge ? rise : rise * std::erfc(outside / edge) / 2);
    });
  }
};

void paint_room(Random& random, Extent extent, double width, double height, std::span<float> picture) {
  const std::array room{random.uniform(18, 24), random.uniform(-3, 3) / width, random.uniform(-4, 0) / height};
  for (std::size_t row = 0; row < extent.rows; ++row) {
    for (std::size_t column = 0; column < extent.columns; ++column) {
      picture[row * extent.columns + column] =
          static_cast<float>(room[0] + room[1] * static_cast<double>(column) + room[2] * static_cast<double>(row));
    }
  }
}

/// Sizes are in pixels, so that a network trained on small scenes meets the same parts in large ones.
struct Component {
  std::uint8_t label;
  double count;  // in a square of 100 pixels
  Interval half_length;
  Interval half_width;
  double roundness;
  Interval celsius;
};

// Their apparent temperatures overlap, so that it takes their shapes to tell them apart.
constexpr std::array components{Component{1, 2.6, {15, 28}, {10, 16}, 0.15, {30, 65}},
                                Component{2, 1.5, {40, 70}, {2.5, 4.5}, 0, {50, 120}},
                                Component{3, 3, {0, 0}, {5.5, 10}, 1, {40, 95}}};

}  // namespace

void paint_thermal(Random random, Extent extent, std::span<float> picture) {
  const auto height = static_cast<double>(extent.rows);
  const auto width = static_cast<double>(extent.columns);
  const double side = std::min(height, width);
  paint_room(random, extent, width, height, picture);
  const auto add = [&](int count, Interval length, double aspect, double roundness, double softness, Interval rise) {
    for (int i = 0; i < count; ++i) {
      const double half_length = side * random.uniform(length.low, length.high);
      const double half_width = std::max(0.7, aspect * half_length);
      Part{random.uniform(0, width),
           random.uniform(0, height),
           half_length,
           half_width,
           roundness * half_width,
           1 + softness * half_width,
           random.uniform(0, pi),
           random.uniform(rise.low, rise.high)}
          .paint(extent, picture);
    }
  };
  add(4, {0.15, 0.35}, 0.6, 0.2, 0.02, {-6, 12});  // casings
  add(3, {0.05, 0.12}, 1, 1, 0.6, {5, 15});        // warm patches
  add(2, {0.3, 0.6}, 0.04, 1, 0.2, {8, 20});       // pipes
  add(3, {0.15, 0.4}, 0.005, 1, 0, {10, 25});      // wires
  add(8, {0.006, 0.02}, 1, 1, 0.2, {15, 40});      // hot spots
}

void paint_machinery(Random random, Extent extent, std::span<float> picture, std::span<std::uint8_t> labels) {
  const auto height = static_cast<double>(extent.rows);
  const auto width = static_cast<double>(extent.columns);
  paint_room(random, extent, std::max(width, 256.0), std::max(height, 256.0), picture);
  std::ranges::fill(labels, 0);
  for (const Component& kind : components) {
    const double rim = std::max(kind.half_length.high, kind.half_width.high);
    const auto count =
        static_cast<std::size_t>(kind.count * (width + 2 * rim) * (height + 2 * rim) / 1e4 + random.uniform());
    for (std::size_t i = 0; i < count; ++i) {
      const double half_width = random.uniform(kind.half_width.low, kind.half_width.high);
      const Part part{random.uniform(-rim, width + rim),
                      random.uniform(-rim, height + rim),
                      std::max(half_width, random.uniform(kind.half_length.low, kind.half_length.high)),
                      half_width,
                      kind.roundness * half_width,
                      0,
                      random.uniform(0, pi),
                      random.uniform(kind.celsius.low, kind.celsius.high)};
      part.for_pixels(extent, [&](std::size_t pixel, double /*outside*/) {
        picture[pixel] = static_cast<float>(part.rise);
        labels[pixel] = kind.label;
      });
    }
  }
}

}  // namespace backsolve::field
