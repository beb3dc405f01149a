#include <backsolve/core/error.hpp>
#include <backsolve/core/frames.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/field/levels.hpp>
#include <backsolve/field/peaks.hpp>

#include <numeric>

namespace backsolve::field {
namespace {

constexpr std::size_t most_axes = 3;
using Place = std::array<double, most_axes>;

struct Peak {
  Place place{};
  double value = 0;
  std::size_t item = 0;
};

/// Coordinates, or else positions.
std::vector<double> axis_values(const Dataset& dataset, const std::string& axis, std::size_t length) {
  if (const Variable* coordinate = dataset.coordinate(axis)) return coordinate->numbers();
  std::vector<double> positions(length);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

/// The points of one map.
class Lattice {
 public:
  Lattice(const Dataset& dataset, const Variable& stack) : shape_(stack.shape.begin() + 1, stack.shape.end()), strides_(shape_.size(), 1) {
    for (std::size_t a = 0; a < shape_.size(); ++a) values_.push_back(axis_values(dataset, stack.axes[a + 1], shape_[a]));
    for (std::size_t a = shape_.size() - 1; a > 0; --a) strides_[a - 1] = strides_[a] * shape_[a];
  }

  [[nodiscard]] Place place(std::size_t point) const {
    Place place{};
    for (std::size_t a = 0; a < shape_.size(); ++a) place.at(a) = values_[a][index(point, a)];
    return place;
  }

  /// The distance to the farthest of a point's direct neighbours, and a little more.
  [[nodiscard]] double diagonal() const {
    double sum = 0;
    for (const std::vector<double>& axis : values_) sum += axis.size() > 1 ? square(axis[1] - axis[0]) : 0;
    return 1.01 * std::sqrt(sum);
  }

  /// Among equal neighbours, the first counts; a point with no lower neighbour does not.
  [[nodiscard]] bool is_summit(std::span<const double> map, std::size_t point) const {
    bool stands_out = false;
    for (std::size_t move = 0, moves = shape_.size() == 1 ? 3 : (shape_.size() == 2 ? 9 : 27); move < moves; ++move) {
      std::size_t other = point;
      bool inside = true;
      for (std::size_t a = 0, rest = move; a < shape_.size(); ++a, rest /= 3) {
        inside = inside && index(point, a) + rest % 3 - 1 < shape_[a];
        other += (rest % 3 - 1) * strides_[a];
      }
      if (!inside) continue;
      if (map[other] > map[point] || (map[other] == map[point] && other < point)) return false;
      stands_out = stands_out || map[other] < map[point];
    }
    return stands_out;
  }

  [[nodiscard]] Place refined(std::span<const double> map, std::size_t point) const {
    Place result = place(point);
    for (std::size_t a = 0; a < shape_.size(); ++a) {
      const std::size_t at = index(point, a);
      if (at == 0 || at + 1 == shape_[a]) continue;
      const double before = map[point - strides_[a]];
      const double after = map[point + strides_[a]];
      const double shift = (after - before) / (2 * (2 * map[point] - before - after));
      if (std::isfinite(shift)) result.at(a) += shift * (values_[a][at + 1] - values_[a][at - 1]) / 2;
    }
    return result;
  }

 private:
  [[nodiscard]] std::size_t index(std::size_t point, std::size_t axis) const { return point / strides_[axis] % shape_[axis]; }

  Shape shape_;
  Shape strides_;
  std::vector<std::vector<double>> values_;
};

std::vector<std::size_t> strongest_first(std::span<const double> map, const std::function<bool(std::size_t)>& wanted) {
  std::vector<std::size_t> points;
  for (std::size_t point = 0; point < map.size(); ++point) {
    if (wanted(point)) points.push_back(point);
  }
  std::ranges::stable_sort(points, std::greater<>(), [&](std::size_t point) { return map[point]; });
  return points;
}

Peak* nearest_within(std::vector<Peak>& peaks, const Place& place, double radius) {
  const auto distance = [&](const Peak& peak) { return std::hypot(peak.place[0] - place[0], peak.place[1] - place[1], peak.place[2] - place[2]); };
  const auto nearest = std::ranges::min_element(peaks, {}, distance);
  return nearest != peaks.end() && distance(*nearest) <= radius ? &*nearest : nullptr;
}

std::vector<Peak> gathered_sources(const Lattice& lattice, std::span<const double> map, double radius) {
  std::vector<Peak> sources;
  const double largest = std::ranges::max(map);
  for (const std::size_t point : strongest_first(map, [&](std::size_t i) { return map[i] > 1e-6 * largest; })) {
    const Place place = lattice.place(point);
    Peak* source = nearest_within(sources, place, radius);
    if (source == nullptr) source = &sources.emplace_back();
    source->value += map[point];
    for (std::size_t a = 0; a < most_axes; ++a) source->place.at(a) = std::lerp(source->place.at(a), place.at(a), map[point] / source->value);
  }
  std::ranges::stable_sort(sources, std::greater<>(), &Peak::value);
  return sources;
}

std::vector<Peak> local_maxima(const Lattice& lattice, std::span<const double> map, double radius, std::size_t most) {
  std::vector<Peak> peaks;
  const auto is_summit = [&](std::size_t point) { return std::isfinite(map[point]) && lattice.is_summit(map, point); };
  for (const std::size_t point : strongest_first(map, is_summit)) {
    const Place place = lattice.refined(map, point);
    if (peaks.size() == most) break;
    if (nearest_within(peaks, place, radius) == nullptr) peaks.push_back({place, map[point]});
  }
  return peaks;
}

Dataset peak_table(const Dataset& dataset, const Variable& main, const Variable& stack, const std::vector<Peak>& peaks) {
  Dataset table;
  const auto add = [&](const std::string& name, const std::string& units, const auto& value_of) {
    std::vector<double> values(peaks.size());
    std::ranges::transform(peaks, values.begin(), value_of);
    add_column(table, name, values, units);
  };
  const auto units_of = [&](const std::string& axis) { return dataset.find(axis) != nullptr ? dataset.at(axis).units() : ""; };
  if (stack.rank() == main.rank()) {
    add(main.axes[0], units_of(main.axes[0]), [items = axis_values(dataset, main.axes[0], main.rows())](const Peak& peak) { return items[peak.item]; });
  }
  for (std::size_t a = stack.rank() - 1; a > 0; --a) add(stack.axes[a], units_of(stack.axes[a]), [&](const Peak& peak) { return peak.place.at(a - 1); });
  for (const Variable& fixed : dataset.variables) {
    if (fixed.rank() == 0 && is_real(fixed.type)) add(fixed.name, fixed.units(), [value = fixed.numbers()[0]](const Peak&) { return value; });
  }
  add(main.name, main.units(), &Peak::value);
  table.attributes["main"] = main.name;
  if (LevelScale::applies_to(main)) {
    const LevelScale level(main, peaks.empty() ? 1 : std::ranges::max(peaks, {}, &Peak::value).value);
    add(level.calibrated ? "level" : "relative_level", level.units(), [&](const Peak& peak) { return level(peak.value); });
  }
  return table;
}

}  // namespace

Dataset find_peaks(const Dataset& dataset, const PeakOptions& options, Report& report) {
  const Variable main = dataset.main();
  const bool is_volume = main.rank() == 3 && main.axes[0] == "z";
  const bool has_items = main.rank() > 1 && (main.axes[0] == "frequency" || main.axes[0] == "frame" || (main.rank() > 2 && !is_volume));
  const std::size_t item_rank = main.rank() - (has_items ? 1 : 0);
  if (!is_real(main.type) || item_rank == 0 || item_rank > most_axes || main.size() == 0 || contains(main.axes, "colour")) {
    fail("'{}' is {} of {}, not a curve, a map or a volume of real values", printable(main.name), describe(main.shape), type_name(main.type));
  }
  const Variable stack = as_stack(main, item_rank);
  const Lattice lattice(dataset, stack);
  const bool deconvolved = main.attributes.text("quantity") == "source_power";
  const bool is_sound = LevelScale::applies_to(main);
  if (options.range && !is_sound) fail("it is not sound, so --range does not apply; use --above");
  const std::vector<double> frequencies = dataset.find("frequency") != nullptr ? dataset.at("frequency").numbers() : std::vector<double>{};

  std::vector<Peak> all;
  for (std::size_t item = 0; item < stack.rows(); ++item) {
    const std::vector<double> map = stack.read(item, 1).numbers();
    const double beam = item < frequencies.size() ? main.attributes.number("beam_width_at_1kHz").value_or(0) * 1000 / frequencies[item] : 0;
    const double radius = options.radius.value_or(deconvolved ? std::max(lattice.diagonal(), beam / 3) : 0);
    std::vector<Peak> peaks = deconvolved ? gathered_sources(lattice, map, radius) : local_maxima(lattice, map, radius, options.count);
    peaks.resize(std::min(peaks.size(), options.count));
    for (Peak& peak : peaks) {
      const bool in_range = !is_sound || peak.value >= peaks[0].value * std::pow(10.0, -options.range.value_or(deconvolved ? 15 : 10) / 10);
      peak.item = item;
      if (in_range && peak.value > options.above.value_or(-infinity)) all.push_back(peak);
    }
  }
  report.note("{} in {}", counted(all.size(), deconvolved ? "source" : "peak"), counted(stack.rows(), "map"));
  return peak_table(dataset, main, stack, all);
}

}  // namespace backsolve::field
