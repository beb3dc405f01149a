#include <backsolve/acoustic/steering.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>

#include <cmath>

namespace backsolve::acoustic {
namespace {

constexpr double nearest_distance = 1e-6;

[[noreturn]] void fail_too_near(const Beamformer& beamformer, const Point& point) {
  const auto& microphones = beamformer.array.microphones;
  const auto nearest = std::ranges::min_element(microphones, {}, [&](const Point& at) { return distance(at, point); });
  fail("the focus point ({}, {}, {}) lies {}; move the grid, usually along z", point[0], point[1], point[2],
       distance(*nearest, point) < distance({}, point)
           ? fmt::format("on microphone {}", nearest - microphones.begin() + 1)
           : "at the origin, to which levels refer");
}

}  // namespace

SteeringTile::SteeringTile(const Beamformer& beamformer, Role role, std::size_t rows, std::size_t width)
    : beamformer_(beamformer), role_(role), width_(width), paths_(rows * width), sizes_(rows * width) {}

void SteeringTile::place(std::span<const Point> points) {
  const std::size_t count = points.size();
  const auto channels = static_cast<float>(beamformer_.channels());
  std::array<Buffer<double>, 4> place;  // x, y, z and r_0 of each point
  for (const Point& point : points) {
    for (std::size_t axis = 0; axis < 3; ++axis) place.at(axis).push_back(point.at(axis));
    place[3].push_back(distance({}, point));
  }
  Buffer<float> energy(count);  // aᴴa
  with_widest_vectors([&](auto /*width*/) {
    for (std::size_t m = 0; m < beamformer_.channels(); ++m) {
      const Point at = beamformer_.array.microphones[m];
      float* path = &paths_[m * width_];
      float* size = &sizes_[m * width_];
#pragma omp simd
      for (std::size_t p = 0; p < count; ++p) {
        const double r =
            std::sqrt(square(place[0][p] - at[0]) + square(place[1][p] - at[1]) + square(place[2][p] - at[2]));
        path[p] = static_cast<float>(r - place[3][p]);
        size[p] = static_cast<float>(place[3][p]) / static_cast<float>(r);
        energy[p] += square(size[p]);
      }
      std::fill(size + count, size + width_, 0);
    }
  });
  for (std::size_t p = 0; p < count; ++p) {
    if (place[3][p] < nearest_distance || !(energy[p] < square(place[3][p] / nearest_distance)))
      fail_too_near(beamformer_, points[p]);
    energy[p] = 1 / (beamformer_.steering == Steering::true_level ? energy[p] : std::sqrt(channels * energy[p]));
  }
  for (std::size_t m = 0; m < beamformer_.channels() && role_ == Role::focus; ++m) {
    const std::span size(&sizes_[m * width_], count);
    if (beamformer_.steering == Steering::classic) {
      std::ranges::fill(size, 1 / channels);
    } else if (beamformer_.steering == Steering::inverse) {
      for (float& value : size) value = 1 / (channels * value);
    } else {
      std::ranges::transform(size, energy, size.begin(), std::multiplies<>());
    }
  }
}

}  // namespace backsolve::acoustic
