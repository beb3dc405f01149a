#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/grid.hpp>

#include <array>
#include <cmath>
#include <optional>
#include <vector>

namespace backsolve::acoustic {

/// x, y, z in metres.
using Point = std::array<double, 3>;
using Points = std::vector<Point>;
inline const Names space_axes{"x", "y", "z"};

double distance(const Point& a, const Point& b);

/// `x=0.1,y=0,z=1`. What is left out is zero.
Point parse_point(std::string_view text);

/// The speed of sound times the time that it takes to a point from (x, y, z) beyond it, in a uniform flow.
template <class T>
[[gnu::always_inline]] inline T travel(T x, T y, T z, const std::array<T, 3>& mach) {
  const T downstream = mach[0] * x + mach[1] * y + mach[2] * z;
  const T rest = 1 - (mach[0] * mach[0] + mach[1] * mach[1] + mach[2] * mach[2]);
  return (downstream + std::sqrt(downstream * downstream + rest * (x * x + y * y + z * z))) * (1 / rest);
}

/// What the user says of an array. It overrides what a file says.
struct ArrayOptions {
  std::optional<Points> microphones;
  std::optional<double> metres_per_unit;  ///< Of the positions.
  std::optional<double> sound_speed;
  std::optional<Point> flow;  ///< In metres a second.
};

/// Microphones in air that is still or flows evenly: the stage `array` of a model.
struct MicrophoneArray {
  Points microphones;
  double sound_speed = 343;
  Point mach{};
  bool has_sure_units = false;

  /// Fails if neither the dataset's model nor the options have positions.
  static MicrophoneArray of(const Dataset& dataset, const ArrayOptions& options = {});
  [[nodiscard]] double travel(const Point& source, const Point& listener) const {
    return acoustic::travel(source[0] - listener[0], source[1] - listener[1], source[2] - listener[2], mach);
  }
  /// Fails if the microphones are so far apart, for sound up to this frequency, that their positions must be
  /// millimetres.
  void check_scale(double frequency) const;
  [[nodiscard]] Stage stage() const;

  /// The largest distance between two microphones.
  [[nodiscard]] double aperture() const;
};

/// Positions from a table with the columns x, y and z (which may be missing), or a matrix of 2 or 3 columns or rows.
Points read_points(const Dataset& table);

/// A sunflower spiral in the plane z = 0, centred on the origin, whose outermost microphone is at half `diameter`.
Points spiral_array(std::size_t count, double diameter);

/// The values of a variable of lengths, which are metres unless it says otherwise.
std::vector<double> in_metres(const Variable& variable);

}  // namespace backsolve::acoustic
