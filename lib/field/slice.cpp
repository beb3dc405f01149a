#include <backsolve/core/error.hpp>
#include <backsolve/core/random.hpp>
#include <backsolve/core/recording.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/core/take.hpp>
#include <backsolve/field/slice.hpp>
#include <backsolve/field/statistics.hpp>
#include <backsolve/inverse/imaging.hpp>

#include <cmath>
#include <map>

namespace backsolve::field {
namespace {

struct Positions {
  std::size_t first;
  std::size_t count;
  std::size_t step;
  bool drops_axis;
};

/// Its name in the dataset's letter case, and its length.
std::pair<std::string, std::size_t> find_axis(const Dataset& dataset, const std::string& axis) {
  Shape lengths;
  Names axes;
  for (const Variable& variable : dataset.variables) {
    for (std::size_t i = 0; i < variable.rank(); ++i) {
      if (contains(axes, variable.axes[i])) continue;
      axes.push_back(variable.axes[i]);
      lengths.push_back(variable.shape[i]);
    }
  }
  if (const std::size_t i = index_ignoring_case(axes, axis); i < axes.size()) return {axes[i], lengths[i]};
  fail("there is no axis '{}'; there are: {}", printable(axis), listing(axes));
}

void cut_variable(Variable& variable, std::size_t axis, const Positions& at) {
  if (const auto rate = variable.attributes.number("sample_freq"); rate && axis == time_axis(variable))
    variable.attributes["sample_freq"] = *rate / static_cast<double>(at.step);
  variable = take_evenly(variable, axis, at.first, at.count, at.step);
  if (!at.drops_axis) return;
  Names axes = variable.axes;
  Shape shape = variable.shape;
  axes.erase(axes.begin() + static_cast<std::ptrdiff_t>(axis));
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis));
  variable = variable.reshaped(axes, shape);
}

void update_optics(Dataset& dataset, const std::string& axis, const Positions& at) {
  if (dataset.stage("blur") == nullptr && dataset.stage("decimation") == nullptr) return;
  const Variable picture = dataset.main();
  const std::size_t index = index_of(picture.axes, axis);
  if (index == picture.rank() || !inverse::is_picture_axis(picture, index) || at.count == picture.shape[index]) return;
  const inverse::Optics optics = inverse::Optics::of(dataset, frame_extent(picture));
  const std::size_t factor = optics.decimation;
  const std::size_t side = index + 1 == picture.rank() ? 1 : 0;
  Stage* radiometry = dataset.stage("radiometry");
  Variable* scene_map = factor > 1 && radiometry != nullptr ? radiometry->find("emissivity_map") : nullptr;
  if (scene_map != nullptr && scene_map->rank() < 2) scene_map = nullptr;
  const std::size_t rows_axis = scene_map != nullptr ? scene_map->rank() - 2 : 0;  // there may be one for each frame
  if (at.step == 1 && !at.drops_axis) {
    if (Stage* blur = dataset.stage("blur")) blur->attributes["boundary"] = "unknown";
    if (Stage* stage = dataset.stage("decimation"))
      stage->attributes[side == 0 ? "scene_rows" : "scene_columns"] = static_cast<std::int64_t>(at.count * factor);
    if (scene_map != nullptr)
      *scene_map = take_evenly(*scene_map, rows_axis + side, at.first * factor, at.count * factor);
    return;
  }
  if (scene_map != nullptr && picture.rank() > 1) {
    for (const std::size_t i : {0, 1}) {
      *scene_map = take_evenly(*scene_map, rows_axis + i, factor / 2, optics.picture().shape()[i], factor);
      scene_map->axes[rows_axis + i] = picture.axes[picture.rank() - 2 + i];
    }
  }
  inverse::Optics::remove_from_model(dataset);
}

Dataset cut(Dataset dataset, const std::string& axis, const Positions& at) {
  update_optics(dataset, axis, at);
  for (Group* group : dataset.groups()) {
    for (Variable& variable : group->variables) {
      if (contains(variable.axes, axis)) cut_variable(variable, index_of(variable.axes, axis), at);
    }
  }
  return dataset;
}

Dataset keep_rows(Dataset table, const std::string& axis, const Indices& rows) {
  table.model.clear();
  for (Variable& variable : table.variables) {
    if (contains(variable.axes, axis)) variable = take(variable, index_of(variable.axes, axis), rows);
    variable.attributes.erase("sample_freq");
  }
  return table;
}

std::optional<double> parse_position(const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (parse_number(text) != std::round(parse_number(text)))
    fail("'{}' is not a whole position; --select takes coordinates", text);
  return parse_number(text);
}

}  // namespace

std::vector<Slice> parse_slices(std::string_view text) {
  std::vector<Slice> slices;
  for (const auto& [axis, range] : split_assignments(text)) {
    const Names parts = split(range, ':');
    if (range.empty() || parts.size() > 3)
      fail("'{}' needs a position or START:STOP:STEP, as in y=10:50", printable(axis));
    const bool has_step = parts.size() == 3 && !parts[2].empty();
    slices.push_back({axis, parse_position(parts[0]), parse_position(parts.size() > 1 ? parts[1] : ""),
                      has_step ? parse_count(parts[2]) : 1, parts.size() == 1});
  }
  return slices;
}

std::vector<Selection> parse_selections(std::string_view text) {
  std::vector<Selection> selections;
  for (const auto& [name, range] : split_assignments(text)) selections.push_back({name, parse_interval(range)});
  return selections;
}

Dataset slice(Dataset dataset, const Slice& cut_at) {
  // A text grid has its y and x only as a picture.
  if (dataset.grid_width() > 0 && (cut_at.axis == "x" || cut_at.axis == "y")) dataset = dataset.derived(dataset.main());
  const auto [axis, positions] = find_axis(dataset, cut_at.axis);
  const auto length = static_cast<double>(positions);
  const auto from_start = [&](double position) { return position < 0 ? position + length : position; };
  const double start = from_start(cut_at.start.value_or(0));
  const double stop = std::min(length, cut_at.single ? start + 1 : from_start(cut_at.stop.value_or(length)));
  if (start < 0 || stop <= start) fail("the slice holds none of the {} positions of '{}'", length, cut_at.axis);
  const std::size_t count = ceil_div(static_cast<std::size_t>(stop - start), cut_at.step);
  return cut(std::move(dataset), axis, {static_cast<std::size_t>(start), count, cut_at.step, cut_at.single});
}

Dataset select(Dataset dataset, const Selection& selection) {
  const Variable* found = dataset.find_ignoring_case(selection.name);
  if (found == nullptr || found->rank() != 1)
    fail("'{}' is no coordinate or column; --slice takes positions", printable(selection.name));
  const Variable column = *found;
  const std::vector<double> values = column.numbers();
  Interval range = selection.range;
  const bool single = range.low == range.high;
  if (single) {
    const auto distance = [&](double value) {
      return std::isnan(value) ? infinity : std::abs(value - selection.range.low);
    };
    range.low = range.high = values.empty() ? missing : std::ranges::min(values, {}, distance);
    const Statistics all = statistics_of(column);
    const double margin = (all.maximum - all.minimum) / static_cast<double>(all.count) + 1e-4 * std::abs(range.low);
    if (!(selection.range.low >= all.minimum - margin && selection.range.low <= all.maximum + margin)) {
      fail("{} = {} is outside the data, which runs from {:.8g} to {:.8g}", column.name, selection.range.low,
           all.minimum, all.maximum);
    }
  }
  const double slack =
      1e-9 * (range.high - range.low) + (column.type == Type::float32 && !single ? 1e-7 * std::abs(range.high) : 0);
  Indices rows;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] >= range.low - slack && values[i] <= range.high + slack) rows.push_back(i);
  }
  if (rows.empty()) fail("no value of '{}' lies from {} to {}", column.name, range.low, range.high);
  if (rows.back() - rows.front() + 1 != rows.size()) return keep_rows(std::move(dataset), column.axes[0], rows);
  return cut(std::move(dataset), column.axes[0],
             {rows.front(), rows.size(), 1, single && column.is_coordinate() && rows.size() == 1});
}

Dataset sample(const Dataset& dataset, std::size_t count, const std::string& group, std::uint64_t seed) {
  const Dataset table = as_table(dataset);
  const Variable& any = *std::ranges::max_element(table.variables, {}, &Variable::rank);
  Random random(seed, "sample");
  const auto choose = [&](std::size_t population) {
    if (count > population) fail("--sample {} is more than the {} there are", count, population);
    return random.subset(population, count);
  };
  if (group.empty()) return keep_rows(table, any.axes.at(0), choose(any.rows()));
  std::map<double, Indices> members;
  const std::vector<double> keys = table.column(group).numbers();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (!std::isnan(keys[i])) members[keys[i]].push_back(i);
  }
  Indices rows;
  for (const auto& [key, own] : members) {
    for (const std::size_t chosen : choose(own.size())) rows.push_back(own[chosen]);
  }
  std::ranges::sort(rows);
  return keep_rows(table, any.axes.at(0), rows);
}

}  // namespace backsolve::field
