#include <backsolve/acoustic/steering_matrix.hpp>
#include <backsolve/acoustic/uniform_spread.hpp>
#include <backsolve/core/error.hpp>

namespace backsolve::acoustic {
namespace {

Extent plane_extent(const Points& points, const Shape& grid) {
  const auto is_halfway = [&](std::size_t stride, std::size_t count) {
    return count < 3 || std::abs(distance(points[0], points[stride]) * static_cast<double>(count - 1) /
                                     distance(points[0], points[stride * (count - 1)]) -
                                 1) < 1e-6;
  };
  if (grid.size() != 2 || !is_halfway(1, grid[1]) || !is_halfway(grid[1], grid[0]))
    fail("--convolution needs a map on an even, plane grid");
  return {grid[0], grid[1]};
}

inverse::Psf middle_spread(const Beamformer& beamformer, const Points& points, Extent extent, double frequency) {
  const Extent offsets{2 * extent.rows - 1, 2 * extent.columns - 1};
  const auto share = [](std::size_t at, std::size_t count) {
    return count > 1 ? static_cast<double>(at) / static_cast<double>(count - 1) - 0.5 : 0;
  };
  Points around(offsets.size());
  for (std::size_t i = 0; i < around.size(); ++i) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const double corner = points[0].at(axis);
      around[i].at(axis) =
          corner + share(i % offsets.columns, extent.columns) * (points[extent.columns - 1].at(axis) - corner) +
          share(i / offsets.columns, extent.rows) * (points[points.size() - extent.columns].at(axis) - corner);
    }
  }
  std::vector<float> map(around.size());
  SteeringMatrix(beamformer, around, frequency)
      .add_map(steering_vector(beamformer, Role::source, around[around.size() / 2], frequency), 1, map);
  return {offsets, {map.begin(), map.end()}};
}

}  // namespace

UniformSpread::UniformSpread(const Beamformer& beamformer, const Points& points, const Shape& grid, double frequency)
    : LinearOperator(grid, grid),
      extent_(plane_extent(points, grid)),
      kernel_(middle_spread(beamformer, points, extent_, frequency)),
      blur_(kernel_, extent_, inverse::Boundary::unknown),
      frame_(blur_.input_size()) {}

void UniformSpread::apply(std::span<const float> f, std::span<float> g) const {
  std::ranges::fill(frame_, 0);
  for (std::size_t y = 0; y < extent_.rows; ++y)
    std::copy_n(&f[y * extent_.columns], extent_.columns,
                &frame_[(y + extent_.rows - 1) * blur_.input_shape().back() + extent_.columns - 1]);
  blur_.apply(frame_, g);
}

void UniformSpread::adjoint(std::span<const float> g, std::span<float> f) const {
  blur_.adjoint(g, frame_);
  for (std::size_t y = 0; y < extent_.rows; ++y)
    std::copy_n(&frame_[(y + extent_.rows - 1) * blur_.input_shape().back() + extent_.columns - 1], extent_.columns,
                &f[y * extent_.columns]);
}

void UniformSpread::columns(std::span<const std::size_t> indices, std::span<float> result) const {
  float* out = result.data();
  for (const std::size_t index : indices) {
    const double* corner = &kernel_.values[(extent_.rows - 1 - index / extent_.columns) * kernel_.extent.columns +
                                           extent_.columns - 1 - index % extent_.columns];
    for (std::size_t y = 0; y < extent_.rows; ++y)
      out = std::copy_n(corner + y * kernel_.extent.columns, extent_.columns, out);
  }
}

}  // namespace backsolve::acoustic
