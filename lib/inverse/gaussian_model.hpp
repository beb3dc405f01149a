#pragma once

#include <backsolve/core/random.hpp>
#include <backsolve/inverse/masked_operator.hpp>
#include <backsolve/inverse/roughness.hpp>
#include <backsolve/inverse/scales.hpp>
#include <backsolve/numeric/conjugate_gradient.hpp>
#include <backsolve/numeric/matrix.hpp>

namespace backsolve::inverse {

/// How a variance was found.
enum class Exactness : std::uint8_t { exact, probed, sampled };

/// g = H f + white noise of σ, where D f is white noise of s. The posterior of f has the mean A⁻¹Hᵀg and the covariance
/// σ²A⁻¹, with A = HᵀH + λ DᵀW D and λ = σ² / s². W is 1 unless the prior has heavy tails.
///
/// This class serves any operator. Those derived from it know more of theirs, and so are quicker and more exact.
template <class T>
class GaussianModel {
 public:
  using Tolerance = typename numeric::ConjugateGradient<T>::Tolerance;

  GaussianModel(OperatorPointer<T> forward, Derivative derivative, Extent frame, bool periodic);
  GaussianModel(const GaussianModel&) = delete;
  GaussianModel& operator=(const GaussianModel&) = delete;
  virtual ~GaussianModel() = default;

  [[nodiscard]] const MaskedOperator<T>& forward() const { return forward_; }
  [[nodiscard]] const Roughness<T>& prior() const { return prior_; }
  [[nodiscard]] std::size_t size() const { return forward_.input_size(); }
  /// The number of measurements that there are.
  [[nodiscard]] virtual std::size_t observed() const { return forward_.output_size() - forward_.missing_rows().size(); }
  [[nodiscard]] double weight() const { return weight_; }

  void set_weight(double weight);
  /// W, one for each value of f; or none.
  void set_local_weights(Buffer<T> weights);

  /// result = A x.
  void multiply(std::span<const T> x, std::span<T> result) const;
  /// x = A⁻¹b, from the `x` given.
  void solve(std::span<const T> b, std::span<T> x, const Tolerance& tolerance);
  /// The posterior mean, from the `f` given. In units of σ, a tolerance bounds the error of every linear function of f
  /// in its own standard deviations.
  void solve_mean(std::span<const T> g, std::span<T> f, const Tolerance& tolerance);
  [[nodiscard]] const numeric::ConjugateGradient<T>& solver() const { return solver_; }
  /// Whether a solution has run out of iterations since the last call.
  bool take_failure() { return std::exchange(failed_, false); }

  /// b ~ N(0, A), so that A⁻¹b ~ N(0, A⁻¹).
  void draw_perturbation(const Random& random, std::span<T> b) const;

  /// z = M r, for a positive definite M near A⁻¹.
  virtual void precondition(std::span<const T> r, std::span<T> z) const;
  /// z ~ N(0, M).
  virtual void draw_preconditioned(const Random& random, std::span<T> z) const;

  /// Estimates the scales that are not known, sets the weight, and leaves a first guess at the mean in f.
  virtual Scales estimate(std::span<const T> g, const KnownScales& known, const Random& random, std::span<T> f);

  /// The diagonal of A⁻¹.
  virtual Exactness variances(const Random& random, std::span<T> diagonal);
  /// The same from so many draws.
  void sample_variances(std::size_t draws, const Random& random, std::span<T> diagonal);
  /// The same from `inverse_root`.
  void dense_variances(std::span<T> diagonal);
  /// The lower triangle R with RᵀR = A⁻¹. Until A changes, solutions use it too.
  const Matrix& inverse_root();

 protected:
  void set_missing_rows(Indices rows);
  /// Called when the weight has changed.
  virtual void adapt() {}

 private:
  MaskedOperator<T> forward_;
  Roughness<T> prior_;
  double weight_ = 0;
  Buffer<T> local_;
  numeric::ConjugateGradient<T> solver_;
  Matrix root_;
  bool failed_ = false;
  mutable double norm_squared_ = 0;
  mutable Buffer<T> details_;
  mutable Buffer<T> work_;
  Buffer<T> right_side_;
};

/// Standard normal values, on all threads.
template <class T>
void fill_normal(const Random& random, std::span<T> values);

/// The matrix of a linear map between vectors of this size.
template <class T>
Matrix matrix_of(std::size_t size, const typename numeric::ConjugateGradient<T>::Map& map) {
  Matrix matrix(size, size);
  Buffer<T> unit(size);
  Buffer<T> column(size);
  for (std::size_t j = 0; j < size; ++j) {
    unit[j] = 1;
    std::ranges::fill(column, 0);
    map(unit, column);
    unit[j] = 0;
    std::ranges::copy(column, matrix.col(static_cast<Index>(j)).begin());
  }
  return matrix;
}

}  // namespace backsolve::inverse
