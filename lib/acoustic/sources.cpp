#include <backsolve/acoustic/sources.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/units.hpp>

#include <cmath>

namespace backsolve::acoustic {

Source parse_source(std::string_view text) {
  Source source;
  bool has_depth = false;
  for (const auto& [name, value] : split_assignments(text)) {
    const std::string key = lower_case(name);
    const std::size_t axis = index_of(space_axes, key);
    if (axis < 3) {
      source.position.at(axis) = parse_number(value);
    } else if (key == "level") {
      source.level = parse_number(value);
    } else if (key == "tone") {
      source.tone = parse_positive(value);
    } else if (key == "rpm") {
      source.rpm = parse_number(value);
    } else if (key == "band") {
      source.band = parse_interval(value);
    } else {
      fail("'{}' is not one of x, y, z, level, tone, band and rpm; write x=0.1,y=0,z=1,level=80", printable(key));
    }
    has_depth = has_depth || key == "z";
  }
  if (!has_depth) fail("a source needs its z, as in x=0.1,y=0,z=1,level=80");
  if (source.tone > 0 && std::isfinite(source.band.low)) fail("a source is a tone or a band of noise, not both");
  return source;
}

std::vector<Source> read_sources(const Dataset& table) {
  for (const Variable& column : table.variables) {
    const bool known =
        contains({"x", "y", "z", "level", "tone", "rpm"}, lower_case(column.name)) || column.type == Type::text;
    if (!known) fail("the column '{}' is none of x, y, z, level, tone and rpm", printable(column.name));
  }
  std::vector<Source> sources;
  for (const Point& position : read_points(table)) sources.emplace_back().position = position;
  for (const auto& [name, member] :
       {std::pair("level", &Source::level), std::pair("tone", &Source::tone), std::pair("rpm", &Source::rpm)}) {
    const Variable* column = table.find_ignoring_case(name);
    if (column == nullptr) continue;
    std::vector<double> values = column->numbers();
    const std::string units = lower_case(column->units());
    if (member == &Source::tone && !units.empty()) {
      std::ranges::transform(values, values.begin(), unit_conversion(column->units(), "Hz"));
    } else if (!units.empty() &&
               (member == &Source::level ? !units.starts_with("db") : !units.ends_with("min") && units != "rpm")) {
      fail("the column {} is in {}; levels are in dB, and speeds in rpm", name, printable(column->units()));
    }
    for (std::size_t i = 0; i < std::min(values.size(), sources.size()); ++i) {
      if (member == &Source::level && !std::isfinite(values[i])) fail("source {} has no level", i + 1);
      if (!std::isnan(values[i])) sources[i].*member = values[i];
    }
  }
  return sources;
}

}  // namespace backsolve::acoustic
