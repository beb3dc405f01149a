#include <backsolve/core/table.hpp>
#include <backsolve/equation/complex.hpp>
#include <backsolve/physics/snapshots.hpp>

#include <cmath>
#include <map>

namespace backsolve::physics {
namespace {

struct Row {
  std::string experiment;
  double time;
  std::size_t field;
  std::array<double, 2> place;
  double value;
  double noise;
};

/// Finds a dataset's columns for an evolution, and notes which it has used.
class Reader {
 public:
  Reader(const Dataset& data, const integrate::Evolution& evolution, const RecordOptions& options)
      : data_(data), evolution_(evolution), options_(options) {
    for (const equation::Expressions* list : {&evolution.components, &evolution.inputs}) {
      for (const equation::Expression& field : *list) names_.push_back(field.text());
    }
    claimed_ = names_;
    for (const char* name : {"t", "x", "y"}) claimed_.emplace_back(name);
  }

  void read(const std::string& label, std::vector<Row>& rows) {
    Names hidden;
    for (std::size_t field = 0; field < names_.size(); ++field) {
      const auto [variable, part] = find_field(names_[field]);
      if (variable != nullptr) {
        read_field(field, *variable, part, label, rows);
      } else if (field >= evolution_.components.size()) {
        lacks(data_, names_[field]);
      } else if (evolution_.components[field].axes().empty()) {
        hidden.push_back(names_[field]);
      }
    }
    const bool has_unused = std::ranges::any_of(data_.variables, [&](const Variable& each) {
      return each.rank() > 0 && is_real(each.type) && !contains(used_, each.name);
    });
    for (const std::string& name : hidden) {
      const bool is_meant =
          (contains(evolution_.problem.declared_fields, name) && evolution_.problem.complex_fields.empty()) ||
          evolution_.initial_value(index_of(names_, name));
      if (used_.empty() || (has_unused && !is_meant))
        lacks(data_, name, fmt::format(", or write 'field {}' if it is not observed", name));
    }
  }

 private:
  [[noreturn]] static void lacks(const Dataset& table, const std::string& name, const std::string& more = "") {
    fail("there is no column '{0}' among {1}; check the spelling, or use --rename OLD={0}{2}", name,
         listing(table.names()), more);
  }

  /// One that differs in case does not count if it is exactly another name of the problem.
  [[nodiscard]] const Variable* find(const Dataset& table, const std::string& name) const {
    const Variable* column = table.find_ignoring_case(name);
    return column == nullptr || (column->name != name && contains(claimed_, column->name)) ? nullptr : column;
  }

  /// With 1 or 2 for the real or imaginary part of a complex variable.
  [[nodiscard]] std::pair<const Variable*, int> find_field(const std::string& name) const {
    for (const std::string& whole : evolution_.problem.complex_fields) {
      const int part = name == equation::real_name(whole) ? 1 : name == equation::imaginary_name(whole) ? 2 : 0;
      if (part > 0 && find(data_, name) == nullptr) return {find(data_, whole), part};
    }
    return {find(data_, name), 0};
  }

  /// The variable and its `_std` with a column for each of their axes.
  [[nodiscard]] Dataset table_of(const Variable& variable) const {
    if (is_table(data_)) return data_;
    for (const std::string& axis : variable.axes) {
      if (data_.coordinate(axis) == nullptr && axis != experiment_name())
        fail("the axis '{}' of {} has no coordinates; name its axes as in --axes x,t", printable(axis), variable.name);
    }
    Dataset grid = data_;
    grid.attributes["main"] = variable.name;
    return as_table(grid);
  }

  [[nodiscard]] std::string experiment_name() const {
    return options_.experiment.empty() ? "experiment" : options_.experiment;
  }

  std::vector<double> numbers(const Dataset& table, const std::string& name, std::size_t count,
                              std::optional<double> otherwise) {
    const Variable* column = find(table, name);
    if (column == nullptr && !otherwise) lacks(table, name);
    if (column != nullptr) used_.push_back(column->name);
    return column == nullptr || column->rank() == 0
               ? std::vector(count, column == nullptr ? *otherwise : column->numbers()[0])
               : column->numbers();
  }

  void require_no_other_axes(const Dataset& table) {
    for (const std::string other : {"y", "z"}) {
      const Variable* column = table.find(other);
      if (column == nullptr || contains(names_, other) || !is_real(column->type) ||
          (other == "y" && evolution_.dimensions == 2))
        continue;
      Interval range = Interval::none();
      for (const double value : column->numbers()) range.include(value);
      if (range.width() > 0)
        fail("the data varies in {}, which the equations do not have; pick a line with field-convert --select", other);
      used_.push_back(other);
    }
  }

  void read_field(std::size_t field, const Variable& variable, int part, const std::string& label,
                  std::vector<Row>& rows) {
    const Dataset table = table_of(variable);
    const Variable& column = table.at(variable.name);
    used_.push_back(column.name);
    std::vector<double> values = part == 0 ? real_values(column) : std::vector<double>();
    if (part > 0) {
      const Array whole = column.read().as(Type::complex128);
      for (const std::complex<double> value : whole.values<std::complex<double>>())
        values.push_back(part == 1 ? value.real() : value.imag());
    }
    const bool is_input = field >= evolution_.components.size();
    std::array<std::vector<double>, 3> places{numbers(table, "t", values.size(), options_.time)};
    for (std::size_t axis = 0; axis < 2; ++axis)
      places.at(axis + 1) = axis < evolution_.dimensions && !is_input
                                ? numbers(table, integrate::axis_name(axis), values.size(), {})
                                : std::vector<double>(values.size());
    require_no_other_axes(table);
    const std::vector<double> noises = numbers(table, std_name(column.name), values.size(), missing);
    const bool has_noise = find(table, std_name(column.name)) != nullptr;
    const Variable* group = table.find_ignoring_case(experiment_name());
    if (group == nullptr && !options_.experiment.empty()) lacks(table, options_.experiment);
    if (group != nullptr) used_.push_back(group->name);
    const Array groups = group != nullptr && group->rank() > 0 ? group->read() : Array();

    for (std::size_t i = 0; i < values.size(); ++i) {
      const double sum = values[i] + places[0][i] + places[1][i] + places[2][i];
      if (std::isnan(values[i]) || std::isnan(places[0][i]) || std::isnan(places[1][i]) || std::isnan(places[2][i]))
        continue;
      if (!std::isfinite(sum)) fail("row {} holds an infinite number", i + 1);
      if (has_noise && !(noises[i] >= 0 && noises[i] < infinity && (noises[i] > 0 || options_.time)))
        fail("row {}: {} must be above zero", i + 1, std_name(column.name));
      // The range in time of a solution says how long to run, and does not bind its measurements.
      for (std::size_t axis = options_.time ? 1 : 0; axis <= (is_input ? 0 : evolution_.dimensions); ++axis) {
        const auto range = evolution_.problem.ranges.find("txy"[axis]);
        if (range == evolution_.problem.ranges.end() || range->second.periodic) continue;
        if (std::max(range->second.low - places.at(axis)[i], places.at(axis)[i] - range->second.high) >
            1e-9 * range->second.width())
          fail("row {} ({} = {:.6g}) lies outside the problem's ranges", i + 1, range->first, places.at(axis)[i]);
      }
      rows.push_back({groups.size() > 0 ? label + " " + groups.text_at(i) : label,
                      places[0][i],
                      field,
                      {places[1][i], places[2][i]},
                      values[i],
                      noises[i]});
    }
  }

  const Dataset& data_;
  const integrate::Evolution& evolution_;
  const RecordOptions& options_;
  Names names_;
  Names claimed_;
  Names used_;
};

/// Of rows that share their experiment, time and field.
Readings readings_of(std::span<const Row> rows, Index dimensions, double typical_noise) {
  const Index count = std::ssize(rows);
  Readings readings{rows[0].field, Matrix(count, dimensions), Vector(count), Vector::Ones(count), Vector(count)};
  for (Index i = 0; i < count; ++i) {
    for (Index axis = 0; axis < dimensions; ++axis) readings.points(i, axis) = rows[i].place.at(axis);
    readings.value[i] = rows[i].value;
    readings.noise[i] = rows[i].noise;
    if (rows[i].noise > 0) readings.weight[i] = typical_noise / rows[i].noise;
  }
  if (readings.noise.hasNaN()) readings.noise = {};
  return readings;
}

}  // namespace

Readings Readings::rows(const std::vector<Index>& indices) const {
  return {field, points(indices, Eigen::indexing::all), value(indices), weight(indices),
          noise.size() > 0 ? Vector(noise(indices)) : Vector()};
}

Index Snapshot::size() const {
  Index count = 0;
  for (const Readings& each : readings) count += each.size();
  return count;
}

const Readings* Snapshot::find(std::size_t field) const {
  const auto found = std::ranges::find(readings, field, &Readings::field);
  return found == readings.end() ? nullptr : &*found;
}

std::size_t dimensions_in(const Dataset& data, const equation::Problem& problem) {
  const Variable* x = data.find_ignoring_case("x");
  if (x == nullptr || !is_real(x->type) || contains(problem.fields, x->name) || contains(problem.fields, "x") ||
      contains(problem.inputs, x->name))
    return 0;
  Interval range = Interval::none();
  for (const double value : x->numbers()) range.include(value);
  return range.width() > 0 ? 1 : 0;
}

Record read_record(const std::vector<Dataset>& data, const integrate::Evolution& evolution,
                   const RecordOptions& options) {
  std::vector<Row> rows;
  for (std::size_t i = 0; i < data.size(); ++i) Reader(data[i], evolution, options).read(fmt::format("{:06}", i), rows);
  if (std::ranges::none_of(rows, [&](const Row& row) { return row.field < evolution.components.size(); }))
    fail("{} is observed in no row", evolution.components[0].name());
  const auto group_of = [](const Row& row) { return std::tie(row.experiment, row.time, row.field); };
  std::ranges::stable_sort(rows, {},
                           [&](const Row& row) { return std::tuple_cat(group_of(row), std::tie(row.place)); });

  Record record{{},
                std::vector<Scale>(evolution.components.size() + evolution.inputs.size()),
                std::vector(evolution.dimensions, Interval::none()),
                0};
  std::vector<std::vector<double>> values(record.scales.size());
  std::vector<std::vector<double>> noises(record.scales.size());
  for (const Row& row : rows) {
    values[row.field].push_back(row.value);
    if (row.noise > 0) noises[row.field].push_back(row.noise);
    for (std::size_t axis = 0; axis < evolution.dimensions && row.field < evolution.components.size(); ++axis)
      record.ranges[axis].include(row.place.at(axis));
  }
  std::vector<double> typical_noises;
  for (std::size_t field = 0; field < values.size(); ++field) {
    if (!values[field].empty())
      record.scales[field] = {as_vector(values[field]).mean(), spread_of(as_vector(values[field])), 0};
    typical_noises.push_back(noises[field].empty() ? 1 : quantile(noises[field], 0.5));
  }
  for (auto first = rows.begin(), end = first; first != rows.end(); first = end) {
    end = std::find_if(first, rows.end(), [&](const Row& row) { return group_of(row) != group_of(*first); });
    if (first == rows.begin() || first[-1].experiment != first->experiment) record.experiments.emplace_back();
    std::vector<Snapshot>& snapshots = record.experiments.back();
    if (snapshots.empty() || snapshots.back().time != first->time) snapshots.push_back({first->time, {}});
    // An input is written beside each sensor's row, and is one measurement.
    const bool is_input = first->field >= evolution.components.size();
    if (is_input && evolution.dimensions > 0 &&
        std::any_of(first, end, [&](const Row& row) { return row.value != first->value; }))
      integrate::out_of_reach("the input {} has several values at t = {:.6g}, and must depend on time alone",
                              evolution.inputs[first->field - evolution.components.size()].name(), first->time);
    snapshots.back().readings.push_back(readings_of({first, is_input ? first + 1 : end},
                                                    is_input ? 0 : static_cast<Index>(evolution.dimensions),
                                                    typical_noises[first->field]));
    record.scales[first->field].points += snapshots.back().readings.back().size();
    record.points += snapshots.back().readings.back().size();
  }
  return record;
}

Readings in_space_and_time(Snapshots snapshots, std::size_t field) {
  Index count = 0;
  Index dimensions = 0;
  for (const Snapshot& snapshot : snapshots) {
    if (const Readings* own = snapshot.find(field))
      std::tie(count, dimensions) = std::pair(count + own->size(), own->points.cols());
  }
  Readings all{field, Matrix(count, 1 + dimensions), Vector(count), Vector(count)};
  count = 0;
  for (const Snapshot& snapshot : snapshots) {
    const Readings* own = snapshot.find(field);
    if (own == nullptr) continue;
    all.points.block(count, 0, own->size(), 1).setConstant(snapshot.time);
    all.points.block(count, 1, own->size(), dimensions) = own->points;
    all.value.segment(count, own->size()) = own->value;
    all.weight.segment(count, own->size()) = own->weight;
    count += own->size();
  }
  return all;
}

}  // namespace backsolve::physics
