#include <backsolve/core/error.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/physics/snapshots.hpp>

#include <cmath>
#include <numeric>

namespace backsolve::physics {
namespace {

/// The column for `name`. One that differs in case does not count if it is exactly one of the `others`.
const Variable& column_for(const Dataset& data, const std::string& name, const Names& others) {
  const Variable* column = data.find_ignoring_case(name);
  if (column == nullptr || (column->name != name && contains(others, column->name))) {
    fail("there is no column '{}' among {}; check the spelling, or use --rename OLD={}", name, listing(data.names()),
         name);
  }
  return *column;
}

/// The field and its `_std` with a column for each of their axes.
Dataset table_of(Dataset data, const std::string& field) {
  if (is_table(data)) return data;
  const Variable grid = column_for(data, field, {"t", "x"});
  for (const std::string& axis : grid.axes) {
    if (data.coordinate(axis) == nullptr)
      fail("the axis '{}' of {} has no coordinates; name its axes as in --axes x,t", printable(axis), grid.name);
  }
  data.attributes["main"] = grid.name;
  return as_table(data);
}

void add_statistics(Record& record) {
  record.range = {infinity, -infinity};
  for (const Snapshot& snapshot : record.snapshots) {
    record.points += snapshot.x.size();
    record.mean += std::reduce(snapshot.value.begin(), snapshot.value.end());
    record.range = {std::min(record.range.low, snapshot.x.front()), std::max(record.range.high, snapshot.x.back())};
  }
  record.mean /= static_cast<double>(record.points);
  for (const Snapshot& snapshot : record.snapshots) {
    for (const double value : snapshot.value) record.spread += square(value - record.mean);
  }
  record.spread = std::sqrt(record.spread / static_cast<double>(record.points));
}

}  // namespace

Record read_record(const Dataset& data, const std::string& field, const equation::Problem& problem) {
  const Dataset table = table_of(data, field);
  const Variable& observed = column_for(table, field, {"t", "x"});
  const std::vector<double> value = real_values(observed);
  const auto per_row = [&](const Variable& column) {
    return column.rank() == 0 ? std::vector(value.size(), column.numbers()[0]) : column.numbers();
  };
  const std::vector<double> t = per_row(column_for(table, "t", {field}));
  const std::vector<double> x = per_row(column_for(table, "x", {field}));
  for (const char* other : {"y", "z"}) {
    const Variable* column = table.find(other);
    if (column == nullptr || column == &observed || !is_real(column->type)) continue;
    const auto [low, high] = std::ranges::minmax(column->numbers());
    if (low < high)
      fail("the data varies in {}, and this method has only t and x; pick a line with field-convert --select", other);
  }
  const Variable* noise_column = table.find_ignoring_case(std_name(observed.name));
  const std::vector<double> noise = noise_column != nullptr ? per_row(*noise_column) : std::vector(value.size(), 1.0);

  const auto inside = [&](char axis, double position) {
    const auto range = problem.ranges.find(axis);
    if (range == problem.ranges.end() || range->second.periodic) return true;
    const double slack = 1e-9 * (range->second.high - range->second.low);
    return position >= range->second.low - slack && position <= range->second.high + slack;
  };
  std::vector<std::size_t> rows;
  std::vector<double> noises;
  for (std::size_t i = 0; i < value.size(); ++i) {
    if (std::isnan(value[i]) || std::isnan(t[i]) || std::isnan(x[i])) continue;
    if (!std::isfinite(value[i] + t[i] + x[i])) fail("row {} holds an infinite number", i + 1);
    if (!(noise[i] > 0 && noise[i] < infinity)) fail("row {}: {} must be above zero", i + 1, std_name(observed.name));
    if (!inside('t', t[i]) || !inside('x', x[i]))
      fail("row {} (t = {:.6g}, x = {:.6g}) lies outside the problem's ranges", i + 1, t[i], x[i]);
    rows.push_back(i);
    noises.push_back(noise[i]);
  }
  if (rows.empty()) fail("{} is observed in no row", observed.name);
  std::ranges::stable_sort(rows, {}, [&](std::size_t i) { return std::pair(t[i], x[i]); });

  Record record;
  const double typical_noise = quantile(noises, 0.5);
  for (const std::size_t i : rows) {
    if (record.snapshots.empty() || t[i] > record.snapshots.back().time) record.snapshots.emplace_back().time = t[i];
    record.snapshots.back().x.push_back(x[i]);
    record.snapshots.back().value.push_back(value[i]);
    record.snapshots.back().weight.push_back(typical_noise / noise[i]);
  }
  add_statistics(record);
  return record;
}

}  // namespace backsolve::physics
