#include <backsolve/equation/measurements.hpp>
#include <backsolve/physics/snapshots.hpp>

#include <cmath>
#include <map>

namespace backsolve::physics {
namespace {

using equation::MeasurementReader;

struct Row {
  std::string experiment;
  double time;
  std::size_t field;
  std::array<double, 2> place;
  double value;
  double noise;
};

void require_no_other_axes(const Dataset& table, const integrate::Evolution& evolution, MeasurementReader& reader) {
  for (const std::string other : {"y", "z"}) {
    if (!equation::names_coordinate(table.names(), other, evolution.problem) ||
        (other == "y" && evolution.dimensions == 2))
      continue;
    const Variable* column = &table.column(other);
    if (!is_real(column->type)) continue;
    Interval range = Interval::none();
    for (const double value : column->numbers()) range.include(value);
    if (range.width() > 0)
      fail("the data varies in {}, which the equations do not have; pick a line with field-convert --select", other);
    reader.mark_used(column->name);
  }
}

void read_rows(const Dataset& data, const integrate::Evolution& evolution, const RecordOptions& options,
               const std::string& label, std::vector<Row>& rows) {
  Names fields;
  for (const equation::Expressions* list : {&evolution.components, &evolution.inputs}) {
    for (const equation::Expression& field : *list) fields.push_back(field.text());
  }
  Names names = fields;
  names.insert(names.end(), {"t", "x", "y"});
  const std::string experiment = options.experiment.empty() ? "experiment" : options.experiment;
  MeasurementReader reader(data, evolution.problem, names, *options.units, experiment);
  std::vector<std::size_t> hidden;
  for (std::size_t field = 0; field < fields.size(); ++field) {
    const bool is_input = field >= evolution.components.size();
    std::vector<equation::Place> places{{"t", options.time}};
    for (std::size_t axis = 0; axis < evolution.dimensions && !is_input; ++axis)
      places.push_back({integrate::axis_name(axis)});
    const auto found = reader.read(fields[field], places);
    if (!found) {
      if (is_input) MeasurementReader::lacks(data, fields[field]);
      if (evolution.components[field].axes().empty()) hidden.push_back(field);
      continue;
    }
    require_no_other_axes(found->table, evolution, reader);
    const Variable* group = found->table.find_ignoring_case(experiment);
    if (group == nullptr && !options.experiment.empty()) MeasurementReader::lacks(found->table, experiment);
    if (group != nullptr) reader.mark_used(group->name);
    const Array groups = group != nullptr && group->rank() > 0 ? group->read() : Array();
    for (Index i = 0; i < found->values.size(); ++i) {
      rows.push_back({groups.size() > 0 ? label + " " + groups.text_at(found->rows[i]) : label,
                      found->points(i, 0),
                      field,
                      {},
                      found->values[i],
                      found->noise[i]});
      for (Index d = 1; d < found->points.cols(); ++d) rows.back().place.at(d - 1) = found->points(i, d);
    }
  }
  for (const std::size_t field : hidden) reader.allow_hidden(fields[field], evolution.initial_value(field).has_value());
}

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
  for (std::size_t i = 0; i < data.size(); ++i) read_rows(data[i], evolution, options, fmt::format("{:06}", i), rows);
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
