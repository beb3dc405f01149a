#include <backsolve/integrate/mesh_model.hpp>
#include <backsolve/integrate/spectral_model.hpp>

namespace backsolve::integrate {

Matrix Discretisation::grid_points(const Axes& axes) {
  Index count = 1;
  for (const std::vector<double>& axis : axes) count *= std::ssize(axis);
  Matrix points(count, axes.size());
  for (Index d = 0, stride = 1; d < points.cols(); stride *= std::ssize(axes[d++])) {
    for (Index i = 0; i < count; ++i) points(i, d) = axes[d][i / stride % axes[d].size()];
  }
  return points;
}

std::unique_ptr<Discretisation> discretise(const Evolution& evolution, const Region& region,
                                           const std::vector<PeriodicBox>& boxes, std::size_t size) {
  if (boxes.empty()) return std::make_unique<MeshModel>(evolution, region, size);
  return std::make_unique<SpectralModel>(evolution, boxes, size);
}

std::vector<PeriodicBox> boxes_of(const Region& region) {
  std::vector<PeriodicBox> boxes;
  boxes.reserve(region.axes.size());
  for (const equation::CoordinateRange& range : region.axes) boxes.push_back({range.low, range.width()});
  return region.is_periodic() ? boxes : std::vector<PeriodicBox>();
}

}  // namespace backsolve::integrate
