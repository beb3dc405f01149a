#include <backsolve/acoustic/geometry.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/units.hpp>

#include <cmath>

namespace backsolve::acoustic {
namespace {

constexpr std::size_t most_microphones = 4096;

std::vector<double> in_metres(const Variable& variable) {
  const Array stored = variable.read();
  require_finite(variable, 0, stored);
  std::vector<double> values = stored.numbers();
  if (!variable.units().empty()) std::ranges::transform(values, values.begin(), unit_conversion(variable.units(), "m"));
  return values;
}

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

MicrophoneArray MicrophoneArray::of(const Dataset& dataset, const std::optional<Points>& microphones,
                                    std::optional<double> sound_speed) {
  const Stage* stage = dataset.stage("array");
  if (!microphones && stage == nullptr) fail("it does not say where its microphones are; add --mics FILE");
  MicrophoneArray array{microphones ? *microphones : points_of_matrix(stage->at("position"))};
  if (array.microphones.size() > most_microphones) fail("an array may have up to {} microphones", most_microphones);
  if (stage != nullptr) {
    array.sound_speed = stage->attributes.number("sound_speed").value_or(array.sound_speed);
    const auto mach = stage->attributes.find("mach_number");
    const auto* flow = mach == stage->attributes.end() ? nullptr : std::get_if<std::vector<double>>(&mach->second);
    if (flow != nullptr && std::ranges::any_of(*flow, [](double part) { return std::abs(part) > 1e-3; })) {
      fail("it was measured in a flow (Mach {}), and only still air is modelled", describe(mach->second));
    }
  }
  array.sound_speed = sound_speed.value_or(array.sound_speed);
  if (!(array.sound_speed > 0)) fail("the stored speed of sound is {}; add --sound-speed", array.sound_speed);
  return array;
}

Stage MicrophoneArray::stage() const {
  std::vector<double> flat;
  for (const Point& point : microphones) flat.insert(flat.end(), point.begin(), point.end());
  const Variable position = Variable::of("position", {"channel", "xyz"}, Array::of(flat, {microphones.size(), 3}), "m");
  Stage array("array", {{"sound_speed", sound_speed}});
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

Names map_axes(const Grid& grid) {
  Names axes;
  for (const char* name : {"z", "y", "x"}) {
    const GridAxis* axis = grid.find(name);
    if (axis == nullptr || grid.axes.size() != 3) {
      fail_usage("--grid needs x, y and z, as in x=-0.5:0.5:0.01,y=-0.5:0.5:0.01,z=1");
    }
    if (axis->count > 1) axes.emplace_back(name);
  }
  return axes.size() > 1 ? axes : Names{contains(axes, "z") ? "z" : "y", "x"};
}

Points focus_points(const Dataset& map, const Variable& values) {
  std::size_t count = 1;
  std::array<std::size_t, 3> strides{1, 1, 1};
  for (std::size_t axis = values.rank(); axis-- > 0;) {
    const std::size_t direction = index_of(space_axes, values.axes[axis]);
    if (direction < 3) strides.at(direction) = std::exchange(count, count * values.shape[axis]);
  }
  require_memory(static_cast<double>(count * sizeof(Point)), "the grid");
  Points points(count);
  for (std::size_t direction = 0; direction < 3; ++direction) {
    const std::vector<double> positions = in_metres(map.at(space_axes[direction]));
    for (std::size_t i = 0; i < count; ++i)
      points[i][direction] = positions[i / strides.at(direction) % positions.size()];
  }
  return points;
}

}  // namespace backsolve::acoustic
