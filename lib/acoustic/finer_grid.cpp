#include <backsolve/acoustic/finer_grid.hpp>

#include <cmath>

namespace backsolve::acoustic {
namespace {

constexpr std::size_t most_points = 300'000;

}  // namespace

template <class Visit>
void FinerGrid::for_each_corner(std::size_t point, const Visit& visit) const {
  for (std::size_t corner = 0; corner < std::size_t{1} << shape_.size(); ++corner) {
    std::size_t index = 0;
    double share = 1;
    for (std::size_t axis = shape_.size(), rest = point, stride = 1; axis-- > 0;
         rest /= shape_[axis], stride *= coarse_[axis]) {
      const std::size_t at = rest % shape_[axis];
      const std::size_t upper = (corner >> axis) & 1U;
      const double past = static_cast<double>(at % factors_[axis]) / static_cast<double>(factors_[axis]);
      share *= upper == 1 ? past : 1 - past;
      index += (at / factors_[axis] + upper) * stride;
    }
    if (share > 0) visit(index, share);
  }
}

FinerGrid::FinerGrid(const Points& points, const Shape& shape, double longest_step)
    : coarse_(shape), factors_(shape), shape_(shape) {
  for (int most = 5; most == 5 || (most >= 1 && element_count(shape_) > most_points); --most) {
    for (std::size_t axis = shape.size(), stride = 1; axis-- > 0; stride *= shape[axis]) {
      const double step = shape[axis] > 1 ? distance(points[0], points[stride]) : 0;
      factors_[axis] = static_cast<std::size_t>(std::fmin(std::fmax(std::ceil(step / longest_step), 1), most));
      shape_[axis] = (shape[axis] - 1) * factors_[axis] + 1;
    }
  }
  points_.resize(element_count(shape_));
  for (std::size_t i = 0; i < points_.size(); ++i) {
    for_each_corner(i, [&](std::size_t corner, double share) {
      for (std::size_t axis = 0; axis < 3; ++axis) points_[i].at(axis) += share * points[corner].at(axis);
    });
  }
}

void FinerGrid::gather(std::span<const float> fine, std::span<float> coarse) const {
  std::ranges::fill(coarse, 0);
  for (std::size_t i = 0; i < fine.size(); ++i) {
    if (fine[i] != 0)
      for_each_corner(i,
                      [&](std::size_t corner, double share) { coarse[corner] += static_cast<float>(share * fine[i]); });
  }
}

}  // namespace backsolve::acoustic
