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
    place[3].push_back(beamformer_.array.travel(point, {}));
  }
  const Point mach = beamformer_.array.mach;
  Buffer<float> energy(count);  // aᴴa
  with_widest_vectors([&](auto /*width*/) {
    for (std::size_t m = 0; m < beamformer_.channels(); ++m) {
      const Point at = beamformer_.array.microphones[m];
      float* path = &paths_[m * width_];
      float* size = &sizes_[m * width_];
#pragma omp simd
      for (std::size_t p = 0; p < count; ++p) {
        const double r = travel(place[0][p] - at[0], place[1][p] - at[1], place[2][p] - at[2], mach);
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

ChannelVector steering_vector(const Beamformer& beamformer, Role role, const Point& point, double frequency) {
  const std::size_t channels = beamformer.channels();
  SteeringTile tile(beamformer, role, channels, 1);
  tile.place({&point, 1});
  Buffer<float> parts(2 * channels);
  with_widest_vectors([&](auto /*width*/) { tile.vectors(frequency, parts.data(), &parts[channels]); });
  ChannelVector v(channels);
  for (std::size_t m = 0; m < channels; ++m) v[m] = {parts[m], parts[channels + m]};
  return v;
}

std::vector<float> vector_energies(const Beamformer& beamformer, Role role, std::span<const Point> points) {
  const std::size_t width = std::min<std::size_t>(64, points.size());
  SteeringTile tile(beamformer, role, beamformer.channels(), width);
  std::vector<float> energies(points.size());
  for (std::size_t first = 0; first < points.size(); first += width) {
    const std::size_t count = std::min(width, points.size() - first);
    tile.place(points.subspan(first, count));
    for (std::size_t row = 0; row < tile.sizes().size(); row += width) {
      for (std::size_t p = 0; p < count; ++p) energies[first + p] += square(tile.sizes()[row + p]);
    }
  }
  return energies;
}

void add_outer_product(double factor, const ChannelVector& v, std::span<std::complex<float>> matrix) {
  std::vector<std::complex<float>> conjugates(v.size());
  std::ranges::transform(v, conjugates.begin(),
                         [](std::complex<double> value) { return std::complex<float>(std::conj(value)); });
  with_widest_vectors([&](auto /*width*/) {
    for (std::size_t m = 0; m < v.size(); ++m) {
      const std::complex<float> own(factor * v[m]);
      for (std::size_t n = 0; n <= m; ++n) matrix[m * v.size() + n] += own * conjugates[n];
    }
  });
}

ChannelVector hermitian_product(std::span<const std::complex<float>> matrix, const ChannelVector& v,
                                bool without_diagonal) {
  ChannelVector result(v.size());
  for (std::size_t m = 0; m < v.size(); ++m) {
    std::complex<double> sum = without_diagonal ? 0 : double{matrix[m * v.size() + m].real()} * v[m];
    for (std::size_t n = 0; n < m; ++n) {
      const std::complex<double> entry = matrix[m * v.size() + n];
      sum += entry * v[n];
      result[n] += std::conj(entry) * v[m];
    }
    result[m] = sum;
  }
  return result;
}

}  // namespace backsolve::acoustic
