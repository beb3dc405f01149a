#include <backsolve/core/error.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/equation/complex.hpp>
#include <backsolve/equation/measurements.hpp>

namespace backsolve::equation {

bool names_coordinate(const Names& columns, const std::string& letter, const Problem& problem) {
  const auto is_taken = [&](const std::string& name) {
    return contains(problem.fields, name) || contains(problem.inputs, name) ||
           std::ranges::count(problem.unknowns, name, &Unknown::name) > 0;
  };
  const std::size_t match = index_ignoring_case(columns, letter);
  if (match == columns.size() || is_taken(letter) || is_taken(columns[match])) return false;
  return columns[match] == letter || std::ranges::none_of(columns, [](const std::string& name) {
           return !name.empty() && std::islower(static_cast<unsigned char>(name[0])) != 0;
         });
}

MeasurementReader::MeasurementReader(const Dataset& data, const Problem& problem, Names names, KnownUnits& units,
                                     std::string experiment)
    : data_(data), problem_(problem), names_(std::move(names)), units_(units), experiment_(std::move(experiment)) {}

void MeasurementReader::lacks(const Dataset& table, const std::string& name, const std::string& more) {
  for (const std::string& path : table.names()) {
    if (path.ends_with("/" + name))
      fail("the column '{}' lies in a group; pick that as FILE:{}", name, printable(path.substr(0, path.rfind('/'))));
  }
  fail("there is no column '{0}' among {1}; check the spelling, or use --rename OLD={0}{2}", name,
       listing(table.names()), more);
}

UnitConversion MeasurementReader::to_known_units(const std::string& name, const std::string& units) {
  std::string& known = units_[name];
  if (known.empty()) known = units;
  return units.empty() ? UnitConversion{} : unit_conversion(units, known);
}

Vector MeasurementReader::numbers(const Dataset& table, const Place& place, Index count) {
  const Variable* column = table.find_ignoring_case(place.name, names_);
  if (column == nullptr && !place.otherwise) lacks(table, place.name);
  if (column == nullptr) return Vector::Constant(count, place.otherwise.value_or(0));
  used_.push_back(column->name);
  return column->rank() == 0 ? Vector::Constant(count, column->numbers()[0]) : as_vector(column->numbers());
}

std::optional<Measurements> MeasurementReader::read(const std::string& field, const std::vector<Place>& places) {
  const auto whole = std::ranges::find_if(problem_.complex_fields, [&](const std::string& name) {
    return (field == real_name(name) || field == imaginary_name(name)) &&
           data_.find_ignoring_case(field, names_) == nullptr;
  });
  const bool is_part = whole != problem_.complex_fields.end();
  const Variable* variable = data_.find_ignoring_case(is_part ? *whole : field, names_);
  if (variable == nullptr) return std::nullopt;

  Measurements found{as_measured_table(data_, variable->name, experiment_), {}, {}, {}, {}};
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
    const Variable* own = found.table.find_ignoring_case(places[d].name, names_);
    points.col(d) = numbers(found.table, places[d], count)
                        .unaryExpr(to_known_units(places[d].name, own != nullptr ? own->units() : ""));
  }
  std::ranges::transform(values, values.begin(), to_known_units(field, column.units()));
  const Variable* spread = found.table.find_ignoring_case(std_name(column.name), names_);
  const bool has_noise = spread != nullptr;
  const std::string noise_units =
      has_noise && !spread->units().empty() && !column.units().empty() ? spread->units() : column.units();
  const Vector noise =
      numbers(found.table, {std_name(column.name), missing}, count) * to_known_units(field, noise_units).scale;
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
