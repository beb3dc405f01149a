#include <backsolve/core/error.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/equation/complex.hpp>
#include <backsolve/equation/measurements.hpp>

namespace backsolve::equation {

MeasurementReader::MeasurementReader(const Dataset& data, const Problem& problem, Names names, std::string experiment)
    : data_(data), problem_(problem), names_(std::move(names)), experiment_(std::move(experiment)) {}

void MeasurementReader::lacks(const Dataset& table, const std::string& name, const std::string& more) {
  fail("there is no column '{0}' among {1}; check the spelling, or use --rename OLD={0}{2}", name,
       listing(table.names()), more);
}

// One that differs in case does not count if it is exactly another name of the problem.
const Variable* MeasurementReader::find(const Dataset& table, const std::string& name) const {
  const Variable* column = table.find_ignoring_case(name);
  return column == nullptr || (column->name != name && contains(names_, column->name)) ? nullptr : column;
}

Dataset MeasurementReader::table_of(const Variable& variable) const {
  if (is_table(data_)) return data_;
  for (const std::string& axis : variable.axes) {
    if (data_.coordinate(axis) == nullptr && axis != experiment_)
      fail("the axis '{}' of {} has no coordinates; name its axes as in --axes x,t", printable(axis), variable.name);
  }
  Dataset grid = data_;
  grid.attributes["main"] = variable.name;
  return as_table(grid);
}

Vector MeasurementReader::numbers(const Dataset& table, const Place& place, Index count) {
  const Variable* column = find(table, place.name);
  if (column == nullptr && !place.otherwise) lacks(table, place.name);
  if (column == nullptr) return Vector::Constant(count, place.otherwise.value_or(0));
  used_.push_back(column->name);
  return column->rank() == 0 ? Vector::Constant(count, column->numbers()[0]) : as_vector(column->numbers());
}

std::optional<Measurements> MeasurementReader::read(const std::string& field, const std::vector<Place>& places) {
  const auto whole = std::ranges::find_if(problem_.complex_fields, [&](const std::string& name) {
    return (field == real_name(name) || field == imaginary_name(name)) && find(data_, field) == nullptr;
  });
  const bool is_part = whole != problem_.complex_fields.end();
  const Variable* variable = find(data_, is_part ? *whole : field);
  if (variable == nullptr) return std::nullopt;

  Measurements found{table_of(*variable), {}, {}, {}, {}, variable->units(), {}};
  const Variable& column = found.table.at(variable->name);
  used_.push_back(column.name);
  std::vector<double> values = is_part ? std::vector<double>() : real_values(column);
  if (is_part) {
    const Array both = column.read().as(Type::complex128);
    for (const std::complex<double> value : both.values<std::complex<double>>())
      values.push_back(field == real_name(*whole) ? value.real() : value.imag());
  }
  const Index count = std::ssize(values);
  Matrix points(count, places.size());
  for (Index d = 0; d < points.cols(); ++d) {
    points.col(d) = numbers(found.table, places[d], count);
    const Variable* own = find(found.table, places[d].name);
    found.place_units.push_back(own != nullptr ? own->units() : "");
  }
  const Vector noise = numbers(found.table, {std_name(column.name), missing}, count);
  const bool has_noise = find(found.table, std_name(column.name)) != nullptr;
  const bool is_state = std::ranges::any_of(places, [](const Place& place) { return place.otherwise.has_value(); });

  for (Index i = 0; i < count; ++i) {
    if (std::isnan(values[i]) || points.row(i).hasNaN()) continue;
    if (!std::isfinite(values[i] + points.row(i).sum())) fail("row {} holds an infinite number", i + 1);
    if (has_noise && !(noise[i] >= 0 && noise[i] < infinity && (noise[i] > 0 || is_state)))
      fail("row {}: {} must be above zero", i + 1, std_name(column.name));
    for (Index d = 0; d < points.cols(); ++d) {
      // The range in time of a solution says how long to run, and does not bind its first state.
      const auto range = problem_.ranges.find(places[d].name[0]);
      if (range == problem_.ranges.end() || range->second.periodic || places[d].otherwise) continue;
      if (std::max(range->second.low - points(i, d), points(i, d) - range->second.high) > 1e-7 * range->second.width())
        fail("row {} ({} = {:.6g}) lies outside the problem's ranges", i + 1, range->first, points(i, d));
    }
    found.rows.push_back(i);
  }
  found.points = points(found.rows, Eigen::indexing::all);
  found.values = as_vector(values)(found.rows);
  found.noise = noise(found.rows);
  return found;
}

void MeasurementReader::allow_hidden(const std::string& field, bool is_known) const {
  const bool has_unused = std::ranges::any_of(data_.variables, [&](const Variable& each) {
    return each.rank() > 0 && is_real(each.type) && !contains(used_, each.name);
  });
  const bool is_meant = is_known || (contains(problem_.declared_fields, field) && problem_.complex_fields.empty());
  if (used_.empty() || (has_unused && !is_meant))
    lacks(data_, field, fmt::format(", or write 'field {}' if it is not observed", field));
}

}  // namespace backsolve::equation
