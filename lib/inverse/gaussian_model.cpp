#include <backsolve/core/error.hpp>
#include <backsolve/inverse/gaussian_model.hpp>
#include <backsolve/inverse/variational.hpp>
#include <backsolve/numeric/vector_math.hpp>

namespace backsolve::inverse {

using numeric::for_each_element;

template <class T>
void fill_normal(const Random& random, std::span<T> values) {
  parallel_ranges(values.size(), 2 * numeric::vector_block, [&](Range range) {
    std::array<double, numeric::vector_block> block;
    for (std::size_t first = range.begin; first < range.end; first += block.size()) {
      const std::span<double> part(block.data(), std::min(block.size(), range.end - first));
      random.fill_normal(first, part);
      std::ranges::transform(part, &values[first], [](double value) { return static_cast<T>(value); });
    }
  });
}

template <class T>
GaussianModel<T>::GaussianModel(OperatorPointer<T> forward, Derivative derivative, Extent frame, bool periodic)
    : forward_(std::move(forward)),
      prior_(derivative, frame, periodic),
      solver_([this](std::span<const T> x, std::span<T> result) { multiply(x, result); },
              [this](std::span<const T> r, std::span<T> z) {
                if (root_.size() == 0) return precondition(r, z);
                Vector x(r.size());
                std::ranges::copy(r, x.begin());
                x = root_.transpose() * (root_ * x);
                std::ranges::copy(x, z.begin());
              }) {}

template <class T>
void GaussianModel<T>::set_weight(double weight) {
  if (std::exchange(weight_, weight) == weight) return;
  root_ = {};
  adapt();
}

template <class T>
void GaussianModel<T>::set_local_weights(Buffer<T> weights) {
  local_ = std::move(weights);
  root_ = {};
}

template <class T>
void GaussianModel<T>::set_missing_rows(Indices rows) {
  forward_.set_missing(std::move(rows));
  root_ = {};
}

template <class T>
void GaussianModel<T>::multiply(std::span<const T> x, std::span<T> result) const {
  forward_.normal(x, result);
  if (local_.empty()) return prior_.add_normal(x, static_cast<T>(weight_), result);
  details_.resize(prior_.output_size());
  work_.resize(size());
  prior_.apply(x, details_);
  for (std::size_t plane = 0; plane < details_.size(); plane += size())
    for_each_element(size(), [d = &details_[plane], w = local_.data()](std::size_t i) { d[i] *= w[i]; });
  prior_.adjoint(details_, work_);
  numeric::add_scaled<T>(weight_, work_, result);
}

template <class T>
void GaussianModel<T>::solve(std::span<const T> b, std::span<T> x, const Tolerance& tolerance) {
  // A caller that sets its own limit wants only a few steps.
  if (!solver_.solve(b, x, tolerance) && tolerance.iterations == Tolerance{}.iterations) failed_ = true;
}

template <class T>
void GaussianModel<T>::solve_mean(std::span<const T> g, std::span<T> f, const Tolerance& tolerance) {
  right_side_.resize(size());
  forward_.adjoint(g, right_side_);
  solve(right_side_, f, tolerance);
}

template <class T>
void GaussianModel<T>::draw_perturbation(const Random& random, std::span<T> b) const {
  details_.resize(forward_.output_size());
  fill_normal<T>(random.child(0), details_);
  forward_.adjoint(details_, b);
  details_.resize(prior_.output_size());
  work_.resize(size());
  fill_normal<T>(random.child(1), details_);
  for (std::size_t plane = 0; plane < details_.size() && !local_.empty(); plane += size())
    for_each_element(size(), [d = &details_[plane], w = local_.data()](std::size_t i) { d[i] *= std::sqrt(w[i]); });
  prior_.adjoint(details_, work_);
  numeric::add_scaled<T>(std::sqrt(weight_), work_, b);
}

template <class T>
void GaussianModel<T>::precondition(std::span<const T> r, std::span<T> z) const {
  std::ranges::transform(r, z.begin(), [gain = static_cast<T>(1 / weight_)](T value) { return gain * value; });
}

template <class T>
void GaussianModel<T>::draw_preconditioned(const Random& random, std::span<T> z) const {
  fill_normal(random, z);
  for (T& value : z) value /= static_cast<T>(std::sqrt(weight_));
}

template <class T>
Scales GaussianModel<T>::estimate(std::span<const T> g, const KnownScales& known, const Random& random,
                                  std::span<T> f) {
  if (norm_squared_ == 0) norm_squared_ = forward_.norm_squared();
  if (norm_squared_ == 0) fail("the operator is zero, so the data say nothing of f");
  std::ranges::fill(f, 0);
  const Scales guess{0.1 * std::sqrt(numeric::dot(g, g) / static_cast<double>(g.size())), 0.01 * norm_squared_};
  return settle_scales(*this, g, known, guess, random, f);
}

template <class T>
Exactness GaussianModel<T>::variances(const Random& random, std::span<T> diagonal) {
  sample_variances(100, random, diagonal);
  return Exactness::sampled;
}

template <class T>
void GaussianModel<T>::sample_variances(std::size_t draws, const Random& random, std::span<T> diagonal) {
  Buffer<T> b(size());
  Buffer<T> x(size());
  std::ranges::fill(diagonal, 0);
  for (std::size_t draw = 0; draw < draws; ++draw) {
    draw_perturbation(random.child(draw), b);
    std::ranges::fill(x, 0);
    solve(b, x, {1, 0});
    numeric::add_product<T>(1 / static_cast<double>(draws), x, x, diagonal);
  }
}

template <class T>
const Matrix& GaussianModel<T>::inverse_root() {
  if (root_.size() > 0) return root_;
  require_memory(8 * square(static_cast<double>(size())), fmt::format("the exact variance of {} unknowns", size()));
  Matrix factor = matrix_of<T>(size(), [this](std::span<const T> x, std::span<T> result) { multiply(x, result); });
  if (!numeric::cholesky(numeric::view(factor)))
    fail("the data and the prior leave a part of f open; lower --prior-std");
  numeric::invert_lower(numeric::view(factor));
  factor.triangularView<Eigen::StrictlyUpper>().setZero();
  return root_ = std::move(factor);
}

template <class T>
void GaussianModel<T>::dense_variances(std::span<T> diagonal) {
  std::ranges::copy(Vector(inverse_root().colwise().squaredNorm()), diagonal.begin());
}

template class GaussianModel<float>;
template class GaussianModel<double>;
template void fill_normal(const Random&, std::span<float>);
template void fill_normal(const Random&, std::span<double>);

}  // namespace backsolve::inverse
