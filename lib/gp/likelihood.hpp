#pragma once

#include <backsolve/gp/batch.hpp>
#include <backsolve/gp/model.hpp>

namespace backsolve::gp {

/// The covariance K of some data, noise included, as LLᵀ, in one N × N matrix.
struct Factored {
  /// False if K is not positive definite. Each variance is first raised by a share of itself: `jitter`, or the least
  /// that rounding errors allow.
  bool factor(const Model& model, const Data& data, double jitter);

  /// (N, parameters)
  [[nodiscard]] Matrix offset_slopes(const Model& model) const;

  std::vector<Sites> sites;
  Matrix matrix;     ///< L, in the lower triangle.
  Vector jitters;    ///< Each row's share.
  Vector residuals;  ///< r: the values less the offsets.
  Vector weights;    ///< α = K⁻¹r
};

/// The negative log marginal likelihood, ½ rᵀK⁻¹r + ½ log |2πK|.
///
/// Its gradient is ½ tr((K⁻¹ - ααᵀ) K'), and its curvature the average information ½ (K'α)ᵀK⁻¹(K'α). One pass over
/// the pairs gives both. For means, ρ and coefficients the curvature is Gauss-Newton's JᵀK⁻¹J, with J the slope of the
/// fit: the average would credit the data with telling apart terms that differ only for other functions than theirs.
class Likelihood {
 public:
  explicit Likelihood(double jitter = 0) : jitter_(jitter) {}

  /// With slopes by all parameters, if the value is below `needed`.
  numeric::Expansion operator()(const Model& model, const Data& data, double needed);

  // These are of the last call that gave slopes.

  /// Each row's error when it is predicted from all the others.
  [[nodiscard]] const Vector& left_out_errors() const { return left_out_errors_; }
  /// (N, inputs): the gradient by the points. The call must be the very last, and this spoils the matrix.
  [[nodiscard]] Matrix point_gradient(const Model& model);

 private:
  double jitter_;
  Factored all_;
  Factored given_;
  Vector left_out_errors_;
};

/// products (N, parameters) += the slope of the noise variances, times `values`.
void add_noise_products(const Model& model, const Data& data, const Vector& values, Matrix& products);

}  // namespace backsolve::gp
