#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/field/levels.hpp>
#include <backsolve/plot/compose.hpp>

#include <numeric>

namespace backsolve::plot {
namespace {

/// More points than this on a side are thinned: no page or screen shows them.
constexpr std::size_t longest_side = 4096;

/// One side of a map: which of the variable's positions each drawn cell shows.
struct Side {
  Axis axis;
  Indices cells;
  bool has_coordinates;
  std::string units;
};

Side side_of(const Dataset& dataset, const std::string& name, std::size_t length) {
  const Variable* coordinate = dataset.coordinate(name);
  if (coordinate == nullptr || !is_real(coordinate->type)) {
    const std::string label = name == "x" || name == "y" ? labelled(name, "pixels") : name;
    return {{label, {-0.5, static_cast<double>(length) - 0.5}, true, true}, thinned(length, longest_side), false, ""};
  }
  const std::vector<double> values = coordinate->numbers();
  require_finite(*coordinate, 0, coordinate->read());
  Indices order(length);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return values[i]; });
  const double low = values[order.front()];
  const double step = length > 1 ? (values[order.back()] - low) / static_cast<double>(length - 1) : 0;
  bool even = length <= longest_side;
  for (std::size_t i = 0; i < length; ++i)
    even = even && std::abs(values[order[i]] - low - static_cast<double>(i) * step) <= 0.05 * step;
  Side side{{labelled(name, coordinate->units()), drawable({low - step / 2, values[order.back()] + step / 2})},
            order,
            true,
            coordinate->units()};
  if (even) return side;
  side.cells.resize(longest_side / 2);
  for (std::size_t cell = 0, at = 0; cell < side.cells.size(); ++cell) {
    const double position = std::lerp(side.axis.range.low, side.axis.range.high,
                                      (static_cast<double>(cell) + 0.5) / static_cast<double>(side.cells.size()));
    while (at + 1 < length && 2 * position > values[order[at]] + values[order[at + 1]]) ++at;
    side.cells[cell] = order[at];
  }
  return side;
}

std::string item_label(const Dataset& dataset, const Variable& variable, std::size_t item) {
  Names parts(variable.rank() - 2);
  for (std::size_t axis = parts.size(); axis-- > 0; item /= variable.shape[axis]) {
    parts[axis] = position_label(dataset, variable.axes[axis], item % variable.shape[axis]);
  }
  return join(parts);
}

/// A panel per chosen item, with the values as they are.
std::vector<Panel> plain_panels(const Dataset& dataset, const Variable& variable, const Indices& items) {
  const std::size_t last = variable.rank() - 1;
  // Space runs to the right and time upwards, however the file has them. Beside frequency, time runs to the right.
  const bool turned =
      variable.axes[last - 1] == "x" || (variable.axes[last - 1] == "time" && variable.axes[last] == "frequency");
  Side across = side_of(dataset, variable.axes[last], variable.shape[last]);
  Side up = side_of(dataset, variable.axes[last - 1], variable.shape[last - 1]);
  if (turned) std::swap(across, up);
  if (!up.has_coordinates) {  // a picture: row 0 on top
    std::ranges::reverse(up.cells);
    std::swap(up.axis.range.low, up.axis.range.high);
  }
  const auto size = [](const Side& side) { return std::abs(side.axis.range.high - side.axis.range.low); };
  const bool is_space =
      contains({"x", "y", "z"}, variable.axes[last]) && contains({"x", "y", "z"}, variable.axes[last - 1]);
  const bool to_scale = is_space && across.has_coordinates == up.has_coordinates && across.units == up.units;

  require_memory(16 * static_cast<double>(items.size() * up.cells.size() * across.cells.size()), "--panels");
  std::vector<Panel> panels;
  for (const std::size_t item : items) {
    const Variable stack = as_stack(variable, 2);
    Array values = stack.read(item, 1).reshaped({variable.shape[last - 1], variable.shape[last]});
    if (turned) values = values.transposed();
    values = values.take(0, up.cells).take(1, across.cells);
    Panel& panel = panels.emplace_back(Panel{item_label(dataset, variable, item), across.axis, up.axis, 0.75, {}, {}});
    if (to_scale) panel.aspect = std::clamp(size(up) / size(across), 0.1, 3.0);
    panel.map = {{up.cells.size(), across.cells.size()},
                 drawn_values(Variable::of(variable.name, {}, values)),
                 {value_label(variable), {}}};
  }
  return panels;
}

Interval common_range(const std::vector<Panel>& panels) {
  Interval range{infinity, -infinity};
  for (const Panel& panel : panels) {
    if (panel.map) include(range, panel.map->values);
  }
  return range;
}

/// Frames share one scale; sound maps, whose levels vary with frequency, each get their own.
void set_scales(const Variable& variable, const PlotOptions& options, std::vector<Panel>& panels) {
  const Interval range = common_range(panels);
  const bool in_decibels = field::LevelScale::applies_to(variable) && !options.linear;
  const bool is_hot = is_temperature_unit(variable.units()) || variable.attributes.contains("quantity");
  const bool is_signed = !is_hot && std::min(-range.low, range.high) > 0.25 * std::max(-range.low, range.high);
  const field::LevelScale level(variable, range.high);
  for (Panel& panel : panels) {
    if (!panel.map) continue;
    Map& map = *panel.map;
    map.colours =
        options.colours.value_or(is_hot ? Colours::inferno : (is_signed ? Colours::diverging : Colours::viridis));
    const double reach = std::max(-range.low, range.high);
    Interval own = map.colours == Colours::diverging && is_signed ? Interval{-reach, reach} : range;
    if (in_decibels) {
      std::ranges::transform(map.values, map.values.begin(), level);
      own = {infinity, -infinity};
      include(own, map.values);
      own.low = own.high - options.dynamic_range;
      map.scale.label = labelled("level", level.units());
    }
    map.scale.range = drawable(options.range.value_or(own));
  }
}

}  // namespace

std::vector<Panel> map_panels(const Dataset& dataset, const PlotOptions& options, Report& report) {
  Variable main = dataset.main();
  if (main.rank() < 2 || main.size() == 0)
    fail("'{}' is {}, and a map needs two axes", printable(main.name), describe(main.shape));
  if (main.rank() > 2 && main.axes.back() == "colour") frame_extent(main);  // fails, with the cure
  const std::size_t count = as_stack(main, 2).rows();
  const Indices items = thinned(count, options.panels);
  if (items.size() < count)
    report.note("{} of {} maps are drawn; raise --panels, or choose with field-convert --slice", items.size(), count);
  std::vector<Panel> panels = plain_panels(dataset, main, items);
  set_scales(main, options, panels);

  const Variable* spread = dataset.find(std_name(main.name));
  if (spread == nullptr || spread->shape != main.shape) return panels;
  std::vector<Panel> spreads = plain_panels(dataset, *spread, items);
  PlotOptions own;
  own.colours = Colours::viridis;
  own.linear = true;
  set_scales(*spread, own, spreads);
  panels.insert(panels.end(), spreads.begin(), spreads.end());
  return panels;
}

}  // namespace backsolve::plot
