#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/points.hpp>
#include <backsolve/core/table.hpp>

namespace backsolve {

Points::Points(const Dataset& input)
    : dataset(input),
      table(as_table(input)),
      like(is_table(input) ? *std::ranges::find(table.variables, 1, &Variable::rank) : input.main()) {}

Points::Points(const Grid& grid, const std::map<std::string, std::string>& units) {
  if (grid.point_count() > 1e12) fail_usage("--grid has {:.3g} points", grid.point_count());
  std::vector<GridAxis> axes = grid.axes;
  const Names usual{"t", "z", "y", "x"};
  if (std::ranges::all_of(axes, [&](const GridAxis& axis) { return contains(usual, axis.name); }))
    std::ranges::sort(axes, {}, [&](const GridAxis& axis) { return index_of(usual, axis.name); });
  for (const GridAxis& axis : axes) {
    require_memory(16 * static_cast<double>(axis.count), "--grid");
    dataset.put(Variable::coordinate(axis.name, axis.values(), units.contains(axis.name) ? units.at(axis.name) : ""));
    if (axis.count == 1 && grid.point_count() > 1) {
      dataset.put(dataset.at(axis.name).reshaped({}, {}));
      continue;
    }
    like.axes.push_back(axis.name);
    like.shape.push_back(axis.count);
  }
  Dataset shaped = dataset;
  like.name = "\n";  // the name of no input
  shaped.put_main(like);
  table = as_table(shaped);
  table.remove(like.name);
}

}  // namespace backsolve
