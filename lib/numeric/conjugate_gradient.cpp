#include <backsolve/numeric/conjugate_gradient.hpp>
#include <backsolve/numeric/matrix.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <cmath>
#include <utility>

namespace backsolve::numeric {

template <class T>
bool ConjugateGradient<T>::solve(std::span<const T> b, std::span<T> x, const Tolerance& tolerance) {
  const std::size_t size = b.size();
  for (Buffer<T>* buffer : {&residual_, &direction_, &work_}) buffer->resize(size);
  T* const r = residual_.data();
  T* const p = direction_.data();
  T* const w = work_.data();
  steps_.clear();
  turns_.clear();
  matrix_(x, work_);
  for_each_element(size, [=, right = b.data()](std::size_t i) { r[i] = right[i] - w[i]; });
  preconditioner_(residual_, direction_);
  double energy = dot(residual_, direction_);
  const double enough = std::max(square(tolerance.absolute), square(tolerance.relative) * energy);
  // rᵀM r is the squared error if M is exact. Long steps and many of them show that it is not.
  for (double longest = 1; !(energy * longest * (1 + static_cast<double>(iterations()) / 4) <= enough);) {
    if (iterations() == tolerance.iterations) return false;
    matrix_(direction_, work_);
    const double step = energy / dot(direction_, work_);
    if (!(step > 0 && std::isfinite(step))) return false;
    for_each_element(size, [=, solution = x.data(), along = static_cast<T>(step)](std::size_t i) {
      solution[i] += along * p[i];
      r[i] -= along * w[i];
    });
    preconditioner_(residual_, work_);
    const double previous = std::exchange(energy, dot(residual_, work_));
    for_each_element(size, [=, turn = static_cast<T>(energy / previous)](std::size_t i) { p[i] = w[i] + turn * p[i]; });
    longest = std::max(longest, step);
    steps_.push_back(step);
    turns_.push_back(energy / previous);
  }
  return true;
}

template <class T>
Interval ConjugateGradient<T>::spectrum() const {
  const auto count = static_cast<Index>(std::min<std::size_t>(iterations(), 500));
  if (count == 0) return {1, 1};
  Matrix lanczos = Matrix::Zero(count, count);
  for (Index k = 0; k < count; ++k) {
    lanczos(k, k) += 1 / steps_[k];
    if (k + 1 == count) break;
    lanczos(k + 1, k + 1) = turns_[k] / steps_[k];
    lanczos(k + 1, k) = std::sqrt(std::max(turns_[k], 0.0)) / steps_[k];
  }
  const std::vector<double> values = eigenvectors(view(lanczos));
  return {values.front(), values.back()};
}

template class ConjugateGradient<float>;
template class ConjugateGradient<double>;

}  // namespace backsolve::numeric
