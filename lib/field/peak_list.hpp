#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/field/hot_spots.hpp>

#include <array>
#include <cmath>

/// Peaks once they are found: joined into sources, and written as a table.
namespace backsolve::field {

inline constexpr std::size_t most_axes = 3;
using Place = std::array<double, most_axes>;

struct Peak {
  Place place{};
  double value = 0;
  std::size_t item = 0;
  HotSpot spot = {};
  double spread = missing;
};

inline double distance(const Place& a, const Place& b) { return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]); }

/// When two powers in a deconvolved map are one source.
struct Merging {
  double radius;
  double beam = 0;
  double misfit = 0;

  /// Moving both to their centroid changes the map by about their reduced power times (distance / beam)². If that is
  /// lost in what the model fails to explain anyway, the data does not show two sources.
  [[nodiscard]] bool joins(const Peak& a, const Peak& b) const {
    const double apart = distance(a.place, b.place);
    return apart <= radius ||
           (apart < beam && a.value * b.value / (a.value + b.value) * square(apart / beam) < 10 * misfit);
  }
};

/// Each part joins the nearest stronger source that it can.
std::vector<Peak> gathered(const std::vector<Peak>& parts, const Merging& merging);

/// Coordinates, or else positions.
std::vector<double> axis_values(const Dataset& dataset, const std::string& axis, std::size_t length);

/// `stack` is the `main` variable as (item, ...).
bool has_hot_spots(const Variable& stack);
Dataset peak_table(const Dataset& dataset, const Variable& main, const Variable& stack, const std::vector<Peak>& peaks);

}  // namespace backsolve::field
