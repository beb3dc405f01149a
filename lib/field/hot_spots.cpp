#include <backsolve/core/take.hpp>
#include <backsolve/field/hot_spots.hpp>
#include <backsolve/numeric/rough_noise.hpp>

#include <bit>

namespace backsolve::field {
namespace {

constexpr double least_dip = 0.15;
/// Of the highest spot's height: what is fainter beside it is taken for the ripple of its restoration.
constexpr double faintest = 0.01;

class Terrain {
 public:
  Terrain(std::span<const double> map, Extent extent) : map_(map), extent_(extent), marks_(map.size()) {}

  template <class Visit>
  void for_each_neighbour(std::size_t point, const Visit& visit) const {
    const std::size_t y = point / extent_.columns;
    const std::size_t x = point % extent_.columns;
    for (std::size_t row = y > 0 ? y - 1 : 0; row < std::min(y + 2, extent_.rows); ++row) {
      for (std::size_t column = x > 0 ? x - 1 : 0; column < std::min(x + 2, extent_.columns); ++column)
        visit(row * extent_.columns + column);
    }
  }

  /// The points that no neighbour tops, the highest last.
  [[nodiscard]] Indices summits() const {
    Indices points;
    for (std::size_t point = 0; point < map_.size(); ++point) {
      const bool is_topped_beside = point % extent_.columns > 0 && map_[point - 1] >= map_[point];
      if (is_topped_beside || !std::isfinite(map_[point])) continue;
      bool is_top = true;
      for_each_neighbour(point, [&](std::size_t other) { is_top = is_top && !(map_[other] > map_[point]); });
      if (is_top) points.push_back(point);
    }
    std::ranges::sort(points, {}, [&](std::size_t point) { return std::pair(map_[point], map_.size() - point); });
    return points;
  }

  /// The points from `level` up that hang together with `start`. If `alone`, there are none once they meet a higher
  /// point than that, or one of an earlier flood.
  Indices flood(std::size_t start, double level, bool alone) {
    if (alone && marks_[start] != 0) return {};
    marks_[start] = ++floods_;
    Indices points{start};
    bool has_met = false;
    for (std::size_t next = 0; next < points.size() && !has_met; ++next) {
      for_each_neighbour(points[next], [&](std::size_t other) {
        if (marks_[other] == floods_ || !(map_[other] >= level && map_[other] < infinity)) return;
        has_met = has_met || (alone && (marks_[other] != 0 || map_[other] > map_[start]));
        marks_[other] = floods_;
        points.push_back(other);
      });
    }
    return has_met ? Indices{} : points;
  }

  [[nodiscard]] double surroundings(const Indices& points) const {
    const auto margin = static_cast<std::size_t>(std::max(2.0, std::sqrt(static_cast<double>(points.size()))));
    const auto row_of = [&](std::size_t point) { return point / extent_.columns; };
    const auto column_of = [&](std::size_t point) { return point % extent_.columns; };
    const auto [first, last] = std::ranges::minmax(points);
    const auto [leftmost, rightmost] = std::ranges::minmax(points, {}, column_of);
    const std::size_t top = row_of(first) - std::min(row_of(first), margin);
    const std::size_t bottom = std::min(row_of(last) + margin, extent_.rows - 1);
    const std::size_t left = column_of(leftmost) - std::min(column_of(leftmost), margin);
    const std::size_t right = std::min(column_of(rightmost) + margin, extent_.columns - 1);
    std::vector<double> values;
    // A side that the border pushes in too far is no surroundings.
    const auto add_side = [&](std::size_t room, std::size_t from, std::size_t to, std::size_t step) {
      for (std::size_t point = from; point <= to && 2 * room > margin; point += step) {
        if (std::isfinite(map_[point])) values.push_back(map_[point]);
      }
    };
    const std::size_t width = extent_.columns;
    add_side(row_of(first) - top, top * width + left, top * width + right, 1);
    add_side(bottom - row_of(last), bottom * width + left, bottom * width + right, 1);
    add_side(column_of(leftmost) - left, top * width + left, bottom * width + left, width);
    add_side(right - column_of(rightmost), top * width + right, bottom * width + right, width);
    return values.empty() ? missing : quantile(std::move(values), 0.5);
  }

  /// A large part of the picture that runs out of it on three sides is its background.
  [[nodiscard]] bool is_background(const Indices& points) const {
    unsigned sides = 0;
    for (const std::size_t point : points) {
      const std::size_t x = point % extent_.columns;
      sides |= (x == 0 ? 1U : 0U) | (x + 1 == extent_.columns ? 2U : 0U) | (point == x ? 4U : 0U) |
               (point + extent_.columns >= map_.size() ? 8U : 0U);
    }
    return 4 * points.size() > map_.size() && std::popcount(sides) >= 3;
  }

  /// Spots that run together share their points by distance.
  void keep_nearest(std::size_t summit, const std::vector<HotSpot>& spots, Indices& points) const {
    const auto apart = [width = extent_.columns](std::size_t a, std::size_t b) {
      const auto along = [](std::size_t i, std::size_t j) { return square(std::max(i, j) - std::min(i, j)); };
      return along(a / width, b / width) + along(a % width, b % width);
    };
    for (const HotSpot& other : spots) {
      if (marks_[other.summit] == floods_)
        std::erase_if(points, [&](std::size_t point) { return apart(point, other.summit) < apart(point, summit); });
    }
  }

 private:
  std::span<const double> map_;
  Extent extent_;
  std::vector<std::uint32_t> marks_;  // the last flood that reached each point
  std::uint32_t floods_ = 0;
};

}  // namespace

std::vector<HotSpot> find_hot_spots(std::span<const double> map, Extent extent, std::size_t most,
                                    const std::function<bool(std::size_t)>& accept) {
  Terrain terrain(map, extent);
  Indices summits = terrain.summits();
  if (summits.empty()) return {};
  std::vector<double> some{map[summits[0]]};
  for (std::size_t i = 0; i < map.size(); i += 1 + 2 * (map.size() / 20000)) {
    if (std::isfinite(map[i])) some.push_back(map[i]);
  }
  const double usual = quantile(some, 0.5);
  const double lowest = std::ranges::min(some);
  // Every second pixel, since restoration and cameras leave neighbours alike.
  const double noise = std::min(extent.rows, extent.columns) < 16 ? 0 : numeric::rough_noise(map, 2);
  const double least = std::max(6 * noise, faintest * (map[summits.back()] - usual));
  const auto core_level = [&](std::size_t summit) {
    return map[summit] - std::max(least, least_dip * (map[summit] - usual));
  };

  std::vector<HotSpot> spots;
  for (; !summits.empty() && spots.size() < most; summits.pop_back()) {
    const std::size_t summit = summits.back();
    const Indices core = terrain.flood(summit, core_level(summit), true);
    if (!core.empty() && 4 * core.size() < 3 * map.size() && accept(summit)) spots.push_back({summit});
  }
  for (HotSpot& spot : spots) {
    terrain.for_each_neighbour(
        spot.summit, [&](std::size_t other) { spot.touches_gap = spot.touches_gap || !std::isfinite(map[other]); });
    // From its core, a spot grows until its outline lies half-way down to what surrounds it.
    double level = core_level(spot.summit);
    for (int round = 0; round < 10; ++round) {
      Indices points = terrain.flood(spot.summit, level, false);
      terrain.keep_nearest(spot.summit, spots, points);
      if (&spot != spots.data() && terrain.is_background(points)) {
        spot.pixels = 0;
        break;
      }
      if (std::exchange(spot.pixels, points.size()) == points.size()) break;
      spot.mean = 0;
      for (const std::size_t point : points) spot.mean += map[point] / static_cast<double>(points.size());
      spot.surroundings = terrain.surroundings(points);
      if (!(spot.surroundings < map[spot.summit])) spot.surroundings = usual < map[spot.summit] ? usual : lowest;
      level = (map[spot.summit] + spot.surroundings) / 2;
    }
  }
  std::erase_if(spots, [](const HotSpot& spot) { return spot.pixels == 0; });
  return spots;
}

}  // namespace backsolve::field
