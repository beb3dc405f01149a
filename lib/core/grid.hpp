#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace backsolve {

/// Evenly spaced coordinates.
struct GridAxis {
  std::string name;
  double first = 0;
  double step = 0;
  std::size_t count = 1;

  /// Free of the rounding noise of `first + i * step`, so that 0.3 is stored as 0.3.
  [[nodiscard]] std::vector<double> values() const;
};

struct Grid {
  std::vector<GridAxis> axes;

  [[nodiscard]] const GridAxis* find(std::string_view name) const;
  /// A double, since a mistyped step can ask for more than an integer holds.
  [[nodiscard]] double point_count() const;
};

/// `x=-0.5:0.5:0.01,z=1`: first:last:step with both ends included, or a single value.
Grid parse_grid(std::string_view text);

}  // namespace backsolve
