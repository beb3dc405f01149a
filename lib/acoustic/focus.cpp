#include <backsolve/acoustic/focus.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/units.hpp>

#include <cmath>

namespace backsolve::acoustic {
namespace {

/// Wavefronts from here are plane to within micrometres across any array.
constexpr double far_away = 1e7;

Names grid_axes(const Grid& grid) {
  const auto has = [&](const Names& names) {
    return grid.axes.size() == names.size() &&
           std::ranges::all_of(names, [&](const std::string& name) { return grid.find(name) != nullptr; });
  };
  if (has({"azimuth", "elevation"})) return {"elevation", "azimuth"};
  if (has({"azimuth", "elevation", "range"})) {
    if (grid.find("range")->count > 1 || grid.find("range")->first <= 0)
      fail_usage("the range of --grid is one distance, above 0");
    return {"elevation", "azimuth"};
  }
  if (!has(space_axes))
    fail_usage(
        "--grid needs x, y and z, as in x=-0.5:0.5:0.01,y=-0.5:0.5:0.01,z=1, or directions, as in "
        "azimuth=0:358:2,elevation=0:90:2");
  Names axes;
  std::ranges::copy_if(Names{"z", "y", "x"}, std::back_inserter(axes),
                       [&](const std::string& name) { return grid.find(name)->count > 1; });
  return axes.size() > 1 ? axes : Names{contains(axes, "z") ? "z" : "y", "x"};
}

}  // namespace

Focus Focus::on_grid(const Grid& grid) {
  if (grid.axes.empty()) fail_usage("needs --grid, as in --grid x=-0.5:0.5:0.01,y=-0.5:0.5:0.01,z=1");
  Focus focus{{}, grid_axes(grid), {}};
  require_memory(48 * grid.point_count(), fmt::format("a grid of {:.3g} points", grid.point_count()));
  const auto units = [](const std::string& name) { return name == "azimuth" || name == "elevation" ? "degree" : "m"; };
  for (const std::string& name : focus.axes) {
    focus.shape.push_back(grid.find(name)->count);
    focus.coordinates.put(Variable::coordinate(name, grid.find(name)->values(), units(name)));
  }
  for (const GridAxis& axis : grid.axes) {
    if (!contains(focus.axes, axis.name))
      focus.coordinates.put(Variable::of(axis.name, {}, Array::scalar(axis.first), units(axis.name)));
  }
  return focus;
}

Focus Focus::at_points(const Points& points) {
  if (points.empty()) fail("there are no focus points");
  Focus focus{{}, {"point"}, {points.size()}};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    std::vector<double> values(points.size());
    std::ranges::transform(points, values.begin(), [=](const Point& point) { return point.at(axis); });
    focus.coordinates.put(Variable::of(space_axes[axis], {"point"}, Array::of(values), "m"));
  }
  return focus;
}

Focus Focus::of_map(const Dataset& map, const Variable& values, std::size_t leading_axes) {
  if (leading_axes >= values.rank()) fail("the map no longer has the shape that its model describes");
  const auto skipped = static_cast<std::ptrdiff_t>(leading_axes);
  return {
      map, {values.axes.begin() + skipped, values.axes.end()}, {values.shape.begin() + skipped, values.shape.end()}};
}

std::vector<double> Focus::along(const std::string& name) const {
  const Variable& coordinate = coordinates.at(name);
  const std::vector<double> own =
      name == "azimuth" || name == "elevation" ? checked_finite(coordinate).numbers() : in_metres(coordinate);
  const std::size_t axis = index_of(axes, coordinate.rank() == 1 ? coordinate.axes[0] : "");
  if (own.size() != (axis < axes.size() ? shape[axis] : 1)) fail("its coordinate '{}' does not fit its map", name);
  const std::size_t stride =
      axis < axes.size() ? element_count({shape.begin() + static_cast<std::ptrdiff_t>(axis) + 1, shape.end()}) : 1;
  std::vector<double> values(element_count(shape));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = own[i / stride % own.size()];
  return values;
}

Points Focus::points() const {
  require_memory(48 * static_cast<double>(element_count(shape)), "the grid");
  Points all(element_count(shape));
  if (!is_of_directions()) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::vector<double> values = along(space_axes[axis]);
      for (std::size_t i = 0; i < all.size(); ++i) all[i].at(axis) = values[i];
    }
    return all;
  }
  const double range = coordinates.find("range") != nullptr ? along("range")[0] : far_away;
  std::ranges::transform(along("azimuth"), along("elevation"), all.begin(), [=](double azimuth, double elevation) {
    const double level = range * std::cos(elevation * pi / 180);
    return Point{level * std::cos(azimuth * pi / 180), level * std::sin(azimuth * pi / 180),
                 range * std::sin(elevation * pi / 180)};
  });
  return all;
}

}  // namespace backsolve::acoustic
