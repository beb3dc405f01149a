#include <backsolve/core/error.hpp>
#include <backsolve/core/grid.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/text.hpp>

#include <algorithm>
#include <cmath>

namespace backsolve {

std::vector<double> GridAxis::values() const {
  require_memory(8.0 * static_cast<double>(count), "the grid");
  if (count == 1) return {first};
  const double reach = std::abs(first) + std::abs(step) * static_cast<double>(count);
  const double scale = std::pow(10.0, 14 - std::ceil(std::log10(reach)));
  std::vector<double> points(count);
  for (std::size_t i = 0; i < count; ++i) {
    points[i] = std::round((first + static_cast<double>(i) * step) * scale) / scale + 0.0;  // never -0
  }
  return points;
}

const GridAxis* Grid::find(std::string_view name) const {
  const auto found = std::ranges::find(axes, name, &GridAxis::name);
  return found == axes.end() ? nullptr : &*found;
}

double Grid::point_count() const {
  double count = 1;
  for (const GridAxis& axis : axes) count *= static_cast<double>(axis.count);
  return count;
}

Grid parse_grid(std::string_view text) {
  Grid grid;
  for (const auto& [name, range] : split_assignments(text)) {
    const Names parts = split(range, ':');
    if (range.empty() || (parts.size() != 1 && parts.size() != 3)) {
      fail("'{}' needs a value or FIRST:LAST:STEP, as in x=-0.5:0.5:0.01,z=1", printable(name));
    }
    GridAxis axis{name, parse_number(parts[0])};
    if (parts.size() == 3) {
      axis.step = parse_number(parts[2]);
      const double steps = (parse_number(parts[1]) - axis.first) / axis.step;
      if (axis.step == 0 || steps < 0) fail("the step of {}={} does not lead from first to last", name, range);
      if (steps > 1e15) fail("{}={} has too many points for any memory", name, range);
      axis.count = static_cast<std::size_t>(steps + 1e-6) + 1;
    }
    grid.axes.push_back(axis);
  }
  return grid;
}

}  // namespace backsolve
