#pragma once

#include <backsolve/acoustic/focus.hpp>
#include <backsolve/acoustic/steering.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/take.hpp>

namespace backsolve::acoustic {

/// A box in a map's coordinates: `x=0.1:0.3,y=-0.1:0.1`. It reaches all the way along the others.
using Region = std::map<std::string, Interval>;
Region parse_region(std::string_view text);

/// The power of the sources within each of some regions.
class RegionSums {
 public:
  /// Fails if a region has no point of the focus.
  RegionSums(const Focus& focus, const std::vector<Region>& regions);

  [[nodiscard]] std::size_t count() const { return members_.size(); }
  /// Of a map of sources.
  void add_up(std::span<const float> map, std::span<float> sums) const;
  /// Of a delay-and-sum map: each sum over that of the point-spread of the region's loudest point. Both are clipped at
  /// zero.
  void integrate(const Beamformer& beamformer, double frequency, std::span<const float> map,
                 std::span<float> sums) const;

 private:
  std::vector<Indices> members_;
  std::vector<Points> places_;
};

}  // namespace backsolve::acoustic
