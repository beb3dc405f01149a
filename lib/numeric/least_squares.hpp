#pragma once

#include <backsolve/numeric/column_products.hpp>
#include <backsolve/numeric/minimise.hpp>

namespace backsolve::numeric {

/// The cost |r(x)|² + Σ decay·x², within bounds. The Jacobian J of r is never held as a whole.
class LeastSquares {
 public:
  virtual ~LeastSquares() = default;

  [[nodiscard]] virtual Vector residuals(const Vector& x) = 0;
  /// J(x)ᵀ w.
  [[nodiscard]] virtual Vector pull_back(const Vector& x, const Vector& w) = 0;
  /// sum += J(x)ᵀ J(x). False if it was told to stop on the way.
  virtual bool add_gram(const Vector& x, UpperMatrix& sum) = 0;

  /// Infinite where a residual is not finite.
  [[nodiscard]] double cost(const Vector& x, const Vector& r) const;
  /// The cost and its gradient, for the methods of first order.
  [[nodiscard]] Expansion expand(const Vector& x);

  Vector decay;
  Vector low;
  Vector high;
};

/// Levenberg-Marquardt for variables of one scale, with steps that bend to follow a curved valley.
///
/// A step solves (JᵀJ + damping)δ = −Jᵀr. It is then corrected, with the same J and factor, from the residuals at
/// x + δ. The first correction is the geodesic acceleration of Transtrum and Sethna, and later ones are of higher
/// order. Each costs a few evaluations of r, which is little beside JᵀJ.
class LevenbergMarquardt {
 public:
  /// Moves x, whose residuals are r, downhill. False if no step gains anything, or the problem has stopped.
  bool step(LeastSquares& problem, Vector& x, Vector& r);

  /// Of the last step's damped curvature.
  [[nodiscard]] const UpperMatrix& factor() const { return factor_; }

  double damping = 1;
  std::size_t factorisations = 0;

 private:
  UpperMatrix gram_;
  UpperMatrix factor_;
};

}  // namespace backsolve::numeric
