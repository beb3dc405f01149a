#include <backsolve/core/table.hpp>
#include <backsolve/field/levels.hpp>
#include <backsolve/field/peak_list.hpp>

#include <numeric>

namespace backsolve::field {

std::vector<Peak> gathered(const std::vector<Peak>& parts, const Merging& merging) {
  std::vector<Peak> sources;
  for (const Peak& part : parts) {
    const auto apart = [&](const Peak& source) {
      return merging.joins(source, part) ? distance(source.place, part.place) : infinity;
    };
    const auto source = std::ranges::min_element(sources, {}, apart);
    if (source == sources.end() || apart(*source) == infinity) {
      sources.push_back(part);
      continue;
    }
    source->value += part.value;
    for (std::size_t a = 0; a < most_axes; ++a)
      source->place.at(a) = std::lerp(source->place.at(a), part.place.at(a), part.value / source->value);
  }
  std::ranges::stable_sort(sources, std::greater<>(), &Peak::value);
  return sources;
}

std::vector<double> axis_values(const Dataset& dataset, const std::string& axis, std::size_t length) {
  if (const Variable* coordinate = dataset.coordinate(axis)) return coordinate->numbers();
  std::vector<double> positions(length);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

bool has_hot_spots(const Variable& stack) { return stack.rank() == 3 && !LevelScale::applies_to(stack); }

Dataset peak_table(const Dataset& dataset, const Variable& main, const Variable& stack,
                   const std::vector<Peak>& peaks) {
  Dataset table;
  const auto add = [&](const std::string& name, const std::string& units, const auto& value_of) {
    std::vector<double> values(peaks.size());
    std::ranges::transform(peaks, values.begin(), value_of);
    add_column(table, name, values, units);
  };
  const auto units_of = [&](const std::string& axis) {
    return dataset.find(axis) != nullptr ? dataset.at(axis).units() : "";
  };
  for (std::size_t a = 0, stride = stack.rows(); a + stack.rank() <= main.rank(); ++a) {
    stride /= main.shape[a];
    add(main.axes[a], units_of(main.axes[a]),
        [&, items = axis_values(dataset, main.axes[a], main.shape[a])](const Peak& peak) {
          return items[peak.item / stride % items.size()];
        });
  }
  for (std::size_t a = stack.rank() - 1; a > 0; --a)
    add(stack.axes[a], units_of(stack.axes[a]), [&](const Peak& peak) { return peak.place.at(a - 1); });
  for (const Variable& fixed : dataset.variables) {
    if (fixed.rank() == 0 && is_real(fixed.type) && !is_std_name(fixed.name))
      add(fixed.name, fixed.units(), [value = fixed.numbers()[0]](const Peak&) { return value; });
  }
  add(main.name, main.units(), &Peak::value);
  table.attributes["main"] = main.name;
  if (has_hot_spots(stack)) {
    if (dataset.spread_of(main) != nullptr) add(std_name(main.name), main.units(), &Peak::spread);
    double cell = 1;
    for (const std::size_t a : {1, 2}) {
      const std::vector<double> values = axis_values(dataset, stack.axes[a], stack.shape[a]);
      if (values.size() > 1) cell *= std::abs(values.back() - values.front()) / static_cast<double>(values.size() - 1);
    }
    const std::string side = units_of(stack.axes[1]);
    add("area", !side.empty() && side == units_of(stack.axes[2]) ? side + "^2" : "",
        [=](const Peak& peak) { return cell * static_cast<double>(peak.spot.pixels); });
    add("mean", main.units(), [](const Peak& peak) { return peak.spot.mean; });
    add("surroundings", main.units(), [](const Peak& peak) { return peak.spot.surroundings; });
    add("rise", canonical_unit(main.units()) == "degC" ? "K" : main.units(),
        [](const Peak& peak) { return peak.value - peak.spot.surroundings; });
  }
  if (LevelScale::applies_to(main)) {
    const LevelScale level(main, peaks.empty() ? 1 : std::ranges::max(peaks, {}, &Peak::value).value);
    add(level.calibrated ? "level" : "relative_level", level.units(),
        [&](const Peak& peak) { return level(peak.value); });
  }
  return table;
}

}  // namespace backsolve::field
