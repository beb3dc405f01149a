#pragma once

#include <backsolve/acoustic/steering.hpp>

namespace backsolve::acoustic {

/// The focus vectors of many points at one frequency, kept for methods that map one wave after another.
class SteeringMatrix {
 public:
  SteeringMatrix(const Beamformer& beamformer, std::span<const Point> points, double frequency);

  /// map += factor times the unclipped delay-and-sum map of the cross-spectra v·vᴴ.
  void add_map(const ChannelVector& v, double factor, std::span<float> map) const;

 private:
  static constexpr std::size_t tile_width = 32;
  const Beamformer& beamformer_;
  Array parts_;  // (tile, real or imaginary, microphone, point)
};

}  // namespace backsolve::acoustic
