#include <backsolve/acoustic/regions.hpp>
#include <backsolve/acoustic/steering_matrix.hpp>
#include <backsolve/core/error.hpp>

#include <numeric>

namespace backsolve::acoustic {

Region parse_region(std::string_view text) {
  Region region;
  for (const auto& [name, range] : split_assignments(text)) region[lower_case(name)] = parse_bounds(range);
  if (region.empty()) fail("write x=LOW:HIGH,y=LOW:HIGH");
  return region;
}

RegionSums::RegionSums(const Focus& focus, const std::vector<Region>& regions) {
  const Points points = regions.empty() ? Points() : focus.points();
  for (const Region& region : regions) {
    Indices& members = members_.emplace_back(points.size());
    std::iota(members.begin(), members.end(), 0);
    for (const auto& side : region) {
      if (focus.coordinates.find(side.first) == nullptr)
        fail_usage("--region names '{}', and the grid has {}", printable(side.first), join(focus.coordinates.names()));
      std::erase_if(members, [&, values = focus.along(side.first)](std::size_t i) {
        return values[i] < side.second.low - 1e-9 || values[i] > side.second.high + 1e-9;
      });
    }
    if (members.empty()) fail_usage("region {} holds no point of the grid", count());
    Points& places = places_.emplace_back();
    for (const std::size_t i : members) places.push_back(points[i]);
  }
}

void RegionSums::add_up(std::span<const float> map, std::span<float> sums) const {
  std::ranges::transform(members_, sums.begin(), [&](const Indices& members) {
    return static_cast<float>(std::accumulate(members.begin(), members.end(), 0.0,
                                              [&](double sum, std::size_t i) { return sum + std::max(map[i], 0.0F); }));
  });
}

void RegionSums::integrate(const Beamformer& beamformer, double frequency, std::span<const float> map,
                           std::span<float> sums) const {
  add_up(map, sums);
  for (std::size_t r = 0; r < count(); ++r) {
    const auto loudest =
        std::ranges::max_element(members_[r], {}, [&](std::size_t i) { return map[i]; }) - members_[r].begin();
    std::vector<float> spread(members_[r].size());
    SteeringMatrix(beamformer, places_[r], frequency)
        .add_map(steering_vector(beamformer, Role::source, places_[r][loudest], frequency), 1, spread);
    sums[r] /= static_cast<float>(std::accumulate(spread.begin(), spread.end(), 0.0,
                                                  [](double sum, float value) { return sum + std::max(value, 0.0F); }));
  }
}

}  // namespace backsolve::acoustic
