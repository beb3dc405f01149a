#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/grid.hpp>

#include <array>
#include <optional>
#include <vector>

namespace backsolve::acoustic {

/// x, y, z in metres.
using Point = std::array<double, 3>;
using Points = std::vector<Point>;
inline const Names space_axes{"x", "y", "z"};

double distance(const Point& a, const Point& b);

/// Microphones in still air: the stage `array` of a model.
struct MicrophoneArray {
  Points microphones;
  double sound_speed = 343;

  /// From the dataset's model, under what the user gives. Fails if neither has positions.
  static MicrophoneArray of(const Dataset& dataset, const std::optional<Points>& microphones = {},
                            std::optional<double> sound_speed = {});
  [[nodiscard]] Stage stage() const;

  /// The largest distance between two microphones.
  [[nodiscard]] double aperture() const;
};

/// Positions from a table with the columns x, y and z (which may be missing), or a matrix of 2 or 3 columns or rows.
Points read_points(const Dataset& table);

/// A sunflower spiral in the plane z = 0, centred on the origin, whose outermost microphone is at half `diameter`.
Points spiral_array(std::size_t count, double diameter);

/// The axes of a map on `grid`, slowest first: those of z, y and x with more than one point; at least (y, x).
Names map_axes(const Grid& grid);

/// Every focus point of a map, in the order of its values, from its coordinates and scalars x, y and z.
Points focus_points(const Dataset& map, const Variable& values);

}  // namespace backsolve::acoustic
