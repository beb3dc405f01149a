#include <backsolve/acoustic/geometry.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/core/units.hpp>

#include <cmath>

namespace backsolve::acoustic {
namespace {

constexpr std::size_t most_microphones = 4096;

Points points_of_matrix(const Variable& matrix) {
  const auto is_space = [](std::size_t length) { return length == 2 || length == 3; };
  if (matrix.rank() != 2 || (!is_space(matrix.shape[0]) && !is_space(matrix.shape[1]))) {
    fail("positions need the columns x, y and z, or a matrix of three columns; '{}' is {}", printable(matrix.name),
         describe(matrix.shape));
  }
  Array values = Array::of(in_metres(matrix), matrix.shape);
  if (!is_space(matrix.shape[1])) values = values.transposed();
  Points points(values.shape()[0]);
  for (std::size_t i = 0; i < points.size(); ++i)
    std::ranges::copy(values.rows(i, 1).values<double>(), points[i].begin());
  return points;
}

}  // namespace

double distance(const Point& a, const Point& b) {
  return std::sqrt(square(a[0] - b[0]) + square(a[1] - b[1]) + square(a[2] - b[2]));
}

Point parse_point(std::string_view text) {
  Point point{};
  for (const auto& [key, value] : split_assignments(text)) {
    if (!contains(space_axes, lower_case(key)))
      fail("'{}' is not one of x, y and z; write x=0.1,y=0,z=1", printable(key));
    point.at(index_of(space_axes, lower_case(key))) = parse_number(value);
  }
  return point;
}

MicrophoneArray MicrophoneArray::of(const Dataset& dataset, const ArrayOptions& options) {
  const Stage* stage = dataset.stage("array");
  if (!options.microphones && stage == nullptr) fail("it does not say where its microphones are; add --mics FILE");
  MicrophoneArray array{options.microphones ? *options.microphones : points_of_matrix(stage->at("position"))};
  if (array.microphones.size() > most_microphones) fail("an array may have up to {} microphones", most_microphones);
  if (array.microphones.empty()) fail("the geometry has no microphone");
  array.has_sure_units = options.metres_per_unit.has_value();
  for (Point& point : array.microphones) {
    for (double& part : point) part *= options.metres_per_unit.value_or(1);
  }
  if (stage != nullptr) {
    array.sound_speed = stage->attributes.number("sound_speed").value_or(array.sound_speed);
    const auto mach = stage->attributes.find("mach_number");
    const auto* flow = mach == stage->attributes.end() ? nullptr : std::get_if<std::vector<double>>(&mach->second);
    if (flow != nullptr && flow->size() == 3) {
      std::ranges::copy(*flow, array.mach.begin());
    } else if (!options.flow && (flow != nullptr || stage->attributes.number("mach_number").value_or(0) != 0)) {
      fail("it was measured in a flow of Mach {}, and does not say which way; add --flow", describe(mach->second));
    }
  }
  array.sound_speed = options.sound_speed.value_or(array.sound_speed);
  if (!(array.sound_speed > 0)) fail("the stored speed of sound is {}; add --sound-speed", array.sound_speed);
  if (options.flow)
    std::ranges::transform(*options.flow, array.mach.begin(), [&](double part) { return part / array.sound_speed; });
  if (!(distance({}, array.mach) < 0.95))
    fail("the flow is Mach {:.3g}, and must be well below the speed of sound", distance({}, array.mach));
  return array;
}

void MicrophoneArray::check_scale(double frequency) const {
  if (has_sure_units) return;
  std::vector<double> gaps(microphones.size(), infinity);
  for (std::size_t m = 0; m < gaps.size(); ++m) {
    for (const Point& other : microphones)
      gaps[m] = other == microphones[m] ? gaps[m] : std::min(gaps[m], distance(other, microphones[m]));
  }
  const double gap = quantile(gaps, 0.5);
  if (std::isfinite(gap) && gap > std::max(3.0, 10 * sound_speed / frequency))
    fail(
        "neighbouring microphones are {:.3g} m apart, so the positions look like millimetres; add --mic-units with the "
        "true unit: mm, cm or m",
        gap);
}

Stage MicrophoneArray::stage() const {
  std::vector<double> flat;
  for (const Point& point : microphones) flat.insert(flat.end(), point.begin(), point.end());
  const Variable position = Variable::of("position", {"channel", "xyz"}, Array::of(flat, {microphones.size(), 3}), "m");
  Stage array("array", {{"sound_speed", sound_speed}});
  if (mach != Point{}) array.attributes["mach_number"] = std::vector(mach.begin(), mach.end());
  array.put(position);
  return array;
}

double MicrophoneArray::aperture() const {
  double largest = 0;
  for (const Point& a : microphones) {
    for (const Point& b : microphones) largest = std::max(largest, distance(a, b));
  }
  return largest;
}

Points read_points(const Dataset& table) {
  const Variable* x = table.find_ignoring_case("x");
  if (x == nullptr || x->is_coordinate() || table.find_ignoring_case("y") == nullptr) {
    if (table.variables.size() > 1 && is_table(table) && table.grid_width() == 0 && table.stage("array") == nullptr)
      fail("positions need the columns x, y and z, with any unit in brackets as in x (mm); it has {}",
           listing(table.names()));
    return table.stage("array") != nullptr ? MicrophoneArray::of(table).microphones : points_of_matrix(table.main());
  }
  Points points(x->size());
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Variable* column = table.find_ignoring_case(space_axes[axis]);
    if (column == nullptr) continue;
    if (column->size() != points.size()) fail("the columns x and {} differ in length", space_axes[axis]);
    const std::vector<double> values = in_metres(*column);
    for (std::size_t i = 0; i < points.size(); ++i) points[i][axis] = values[i];
  }
  return points;
}

Points spiral_array(std::size_t count, double diameter) {
  if (count < 2 || count > most_microphones) fail("a spiral has 2 to {} microphones", most_microphones);
  const double golden_angle = pi * (3 - std::sqrt(5.0));
  Points points(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto n = static_cast<double>(i);
    const double radius = diameter / 2 * std::sqrt((n + 0.5) / (static_cast<double>(count) - 0.5));
    points[i] = {radius * std::cos(n * golden_angle), radius * std::sin(n * golden_angle), 0};
  }
  return points;
}

std::vector<double> in_metres(const Variable& variable) {
  const Array stored = variable.read();
  require_finite(variable, 0, stored);
  std::vector<double> values = stored.numbers();
  if (!variable.units().empty()) std::ranges::transform(values, values.begin(), unit_conversion(variable.units(), "m"));
  return values;
}

}  // namespace backsolve::acoustic
