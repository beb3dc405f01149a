#include <backsolve/core/error.hpp>
#include <backsolve/core/frames.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/field/hot_spots.hpp>
#include <backsolve/field/levels.hpp>
#include <backsolve/field/peak_list.hpp>
#include <backsolve/field/peaks.hpp>

namespace backsolve::field {
namespace {

/// The points of one map.
class Lattice {
 public:
  Lattice(const Dataset& dataset, const Variable& stack)
      : shape_(stack.shape.begin() + 1, stack.shape.end()), strides_(shape_.size(), 1) {
    for (std::size_t a = 0; a < shape_.size(); ++a)
      values_.push_back(axis_values(dataset, stack.axes[a + 1], shape_[a]));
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

  [[nodiscard]] Extent extent() const { return {shape_[0], shape_.back()}; }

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
      const double shift = vertex_offset(map[point - strides_[a]], map[point], map[point + strides_[a]]);
      if (std::isfinite(shift)) result.at(a) += shift * (values_[a][at + 1] - values_[a][at - 1]) / 2;
    }
    return result;
  }

 private:
  [[nodiscard]] std::size_t index(std::size_t point, std::size_t axis) const {
    return point / strides_[axis] % shape_[axis];
  }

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

std::vector<Peak> gathered_sources(const Lattice& lattice, std::span<const double> map, const Merging& merging) {
  std::vector<Peak> points;
  const double largest = std::ranges::max(map);
  for (const std::size_t point : strongest_first(map, [&](std::size_t i) { return map[i] > 1e-6 * largest; })) {
    points.push_back({lattice.place(point), map[point]});
  }
  return gathered(gathered(points, {merging.radius}), merging);
}

std::vector<Peak> local_maxima(const Lattice& lattice, std::span<const double> map, double radius, std::size_t most) {
  std::vector<Peak> peaks;
  const auto is_summit = [&](std::size_t point) { return std::isfinite(map[point]) && lattice.is_summit(map, point); };
  for (const std::size_t point : strongest_first(map, is_summit)) {
    const Place place = lattice.refined(map, point);
    if (peaks.size() == most) break;
    if (std::ranges::none_of(peaks, [&](const Peak& peak) { return distance(peak.place, place) <= radius; }))
      peaks.push_back({place, map[point]});
  }
  return peaks;
}

std::vector<Peak> hot_spots(const Lattice& lattice, std::span<const double> map, double radius, std::size_t most) {
  std::vector<Peak> peaks;
  const std::vector<HotSpot> spots = find_hot_spots(map, lattice.extent(), most, [&](std::size_t summit) {
    const Place place = lattice.refined(map, summit);
    if (std::ranges::any_of(peaks, [&](const Peak& peak) { return distance(peak.place, place) <= radius; }))
      return false;
    peaks.push_back({place, map[summit]});
    return true;
  });
  peaks.clear();
  for (const HotSpot& spot : spots) peaks.push_back({lattice.refined(map, spot.summit), map[spot.summit], 0, spot});
  return peaks;
}

}  // namespace

Dataset find_peaks(const Dataset& dataset, const PeakOptions& options, Report& report) {
  const Variable main = dataset.main();
  const bool is_volume = main.rank() == 3 && main.axes[0] == "z";
  const bool has_items = main.rank() > 1 && (contains({"frequency", "frame", "channel", "sample"}, main.axes[0]) ||
                                             (main.rank() > 2 && !is_volume));
  const bool has_slices = main.rank() > 2 && main.axes[0] == "time" && main.axes[1] == "frequency";
  const std::size_t item_rank = main.rank() - (has_items ? 1 : 0) - (has_slices ? 1 : 0);
  if (contains(main.axes, "point") || contains(main.axes, "region"))
    fail("its points have no neighbours among which to be peaks; field-convert --format csv lists them");
  if (!is_real(main.type) || item_rank == 0 || item_rank > most_axes || main.size() == 0 ||
      contains(main.axes, "colour")) {
    fail("'{}' is {} of {}, not a curve, a map or a volume of real values", printable(main.name), describe(main.shape),
         type_name(main.type));
  }
  const Variable stack = as_stack(main, item_rank);
  const Lattice lattice(dataset, stack);
  const bool deconvolved = main.attributes.text("quantity") == "source_power";
  const bool is_sound = LevelScale::applies_to(main);
  if (options.range && !is_sound) fail("it is not sound, so --dynamic-range does not apply; use --above");
  const auto per_map = [&](const char* name) {
    const Variable* found = deconvolved && !options.radius ? dataset.find(name) : nullptr;
    return found != nullptr && found->size() > 0 && stack.rows() % found->size() == 0 ? found->numbers()
                                                                                      : std::vector{missing};
  };
  const std::vector<double> frequencies = per_map("frequency");
  const std::vector<double> misfits = per_map("misfit");

  const auto peaks_of = [&](std::size_t item, std::span<const double> map) {
    if (has_hot_spots(stack)) return hot_spots(lattice, map, options.radius.value_or(0), options.count);
    if (!deconvolved) return local_maxima(lattice, map, options.radius.value_or(0), options.count);
    const double beam =
        main.attributes.number("beam_width_at_1kHz").value_or(missing) * 1000 / frequencies[item % frequencies.size()];
    return gathered_sources(lattice, map,
                            {options.radius.value_or(lattice.diagonal()), beam, misfits[item % misfits.size()]});
  };
  const Variable* spread = has_hot_spots(stack) ? dataset.spread_of(main) : nullptr;
  const double faintest = std::pow(10.0, -options.range.value_or(deconvolved ? 15 : 10) / 10);
  std::vector<Peak> all;
  stack.for_each_slab([&](std::size_t first, const Array& slab) {
    std::vector<std::vector<Peak>> found(slab.shape()[0]);
    parallel_tasks(found.size(), [&](std::size_t k) {
      found[k] = peaks_of(first + k, slab.rows(k, 1).as(Type::float64).values<double>());
    });
    const Array spreads = spread != nullptr ? as_stack(*spread, item_rank).read(first, found.size()) : Array();
    for (std::size_t k = 0; k < found.size(); ++k) {
      found[k].resize(std::min(found[k].size(), options.count));
      for (Peak& peak : found[k]) {
        peak.item = first + k;
        if (spread != nullptr)
          peak.spread =
              spreads.reshaped({spreads.size()}).rows(k * stack.row_size() + peak.spot.summit, 1).numbers()[0];
        if ((!is_sound || peak.value >= faintest * found[k][0].value) && peak.value > options.above.value_or(-infinity))
          all.push_back(peak);
      }
    }
  });
  report.note("{} in {}", counted(all.size(), deconvolved ? "source" : "peak"), counted(stack.rows(), "map"));
  if (const auto cut = std::ranges::count_if(all, [](const Peak& peak) { return peak.spot.touches_gap; }); cut > 0)
    report.note("{} beside missing pixels, under which the true top may lie",
                counted(static_cast<std::size_t>(cut), "peak"));
  return peak_table(dataset, main, stack, all);
}

}  // namespace backsolve::field
