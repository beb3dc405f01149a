#include <backsolve/core/error.hpp>
#include <backsolve/core/frames.hpp>
#include <backsolve/core/take.hpp>

namespace backsolve {

Extent frame_extent(const Variable& variable) {
  const std::string name = printable(variable.name);
  if (!is_real(variable.type)) fail("'{}' holds {}, not a picture", name, type_name(variable.type));
  if (contains(variable.axes, "colour")) {
    fail("'{}' is a colour picture, not measurements; pick a channel with field-convert --slice colour=0", name);
  }
  if (variable.rank() == 0 || variable.rank() > 3 || variable.size() == 0) {
    fail("'{}' is {}, not an image (y, x) or a stack (frame, y, x)", name, describe(variable.shape));
  }
  return {variable.rank() > 1 ? variable.shape[variable.rank() - 2] : 1, variable.shape.back()};
}

Dataset in_picture_order(Dataset dataset) {
  const Names last{"y", "x", "colour"};
  const auto place = [&](const std::string& axis) { return (index_ignoring_case(last, axis) + 1) % (last.size() + 1); };
  for (Group* group : dataset.groups()) {
    for (Variable& variable : group->variables) {
      Names axes = variable.axes;
      std::ranges::stable_sort(axes, {}, place);
      if (std::ranges::count(axes, 1, place) == 1 && std::ranges::count(axes, 2, place) == 1)
        variable = in_order(variable, axes);
    }
  }
  return dataset;
}

Variable as_stack(const Variable& variable, std::size_t item_rank) {
  if (variable.rank() == item_rank + 1) return variable;
  const auto kept = static_cast<std::ptrdiff_t>(std::min(item_rank, variable.rank()));
  Names axes{"frame"};
  Shape shape{element_count({variable.shape.begin(), variable.shape.end() - kept})};
  axes.insert(axes.end(), variable.axes.end() - kept, variable.axes.end());
  shape.insert(shape.end(), variable.shape.end() - kept, variable.shape.end());
  return variable.reshaped(axes, shape);
}

}  // namespace backsolve
