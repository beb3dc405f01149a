#include <backsolve/inverse/hole_correction.hpp>
#include <backsolve/numeric/matrix.hpp>

namespace backsolve::inverse {

template <class T>
HoleCorrection<T>::HoleCorrection(const MaskedOperator<T>& forward, const Roughness<T>& prior, numeric::Window scene) {
  const Extent frame = prior.frame();
  const Buffer<T> ones(forward.output_size(), 1);
  Buffer<T> all(frame.size());
  Buffer<T> left(frame.size());
  forward.whole().adjoint(ones, all);
  forward.adjoint(ones, left);
  for (std::size_t y = 0; y < frame.rows; ++y) {
    // A hole at the border goes on through the margin.
    const std::size_t row = std::clamp(y, scene.top, scene.top + scene.extent.rows - 1) * frame.columns;
    for (std::size_t x = 0; x < frame.columns; ++x) {
      const std::size_t nearest = row + std::clamp(x, scene.left, scene.left + scene.extent.columns - 1);
      if (2 * left[nearest] < all[nearest]) points_.push_back(y * frame.columns + x);
    }
  }
  const auto count = static_cast<Index>(points_.size());
  if (count == 0) return;
  std::vector<Eigen::Triplet<double>> selection;
  std::vector<Eigen::Triplet<double>> stencils;
  Vector coverage(count);
  for (Index k = 0; k < count; ++k) {
    const std::size_t y = points_[k] / frame.columns;
    const std::size_t x = points_[k] % frame.columns;
    // The data that are left hold only the smooth part of f, which stands in for the whole.
    coverage[k] = 0.3 * std::abs(left[points_[k]]) + 1e-12;
    selection.emplace_back(points_[k], k, 1);
    stencils.emplace_back(points_[k], k, 4);
    for (const bool after : {false, true}) {
      stencils.emplace_back(neighbour(y, after, frame.rows, prior.periodic()) * frame.columns + x, k, -1);
      stencils.emplace_back(y * frame.columns + neighbour(x, after, frame.columns, prior.periodic()), k, -1);
    }
  }
  const auto columns = [&](Derivative from) {
    const auto& entries = prior.derivative() >= from ? stencils : selection;
    Sparse matrix(static_cast<Index>(frame.size()), count);
    matrix.setFromTriplets(entries.begin(), entries.end());
    return matrix;
  };
  prior_ = columns(Derivative::gradient).transpose() * columns(Derivative::laplacian);
  data_ = coverage.asDiagonal();
}

template <class T>
void HoleCorrection<T>::set_weight(double weight) {
  const double rounded = nearest_power_of_two(weight);
  if (!points_.empty() && std::exchange(weight_, rounded) != rounded) factor_.compute(data_ + rounded * prior_);
}

template <class T>
void HoleCorrection<T>::add_within(const Vector& values, std::span<T> z) const {
  for (Index k = 0; k < values.size(); ++k) z[points_[k]] += static_cast<T>(values[k]);
}

template <class T>
void HoleCorrection<T>::add(std::span<const T> r, std::span<T> z) const {
  if (points_.empty()) return;
  const Vector within = Vector::NullaryExpr(prior_.rows(), [&](Index k) { return double{r[points_[k]]}; });
  add_within(factor_.solve(within), z);
}

template <class T>
void HoleCorrection<T>::add_draw(const Random& random, std::span<T> z) const {
  if (points_.empty()) return;
  Vector noise(prior_.rows());
  random.fill_normal(0, {noise.data(), points_.size()});
  add_within(factor_.permutationPinv() * factor_.matrixU().solve(noise), z);
}

template class HoleCorrection<float>;
template class HoleCorrection<double>;

}  // namespace backsolve::inverse
