#pragma once

#include <backsolve/learned/pairs.hpp>
#include <backsolve/numeric/matrix.hpp>

namespace backsolve::learned {

/// Adds what a network that was trained without truth tells of its data, in their own units: the mean f̄ of its
/// estimates, and the means of (f − f̄)(f − f̄)ᵀ and of (g − H f)(g − H f)ᵀ.
void add_covariances(Model& model, const Pairs& pairs, const Split& split, Report& report);

/// diag(variances) + Σ pᵀp over the rows p of `patterns`: the form in which those of pictures are stored.
struct Covariance {
  Vector variances;
  Matrix patterns;

  /// From the variables NAME_variance and NAME_pattern.
  static Covariance read(const Dataset& file, const std::string& name, std::size_t size);
  [[nodiscard]] Vector times(const Vector& x) const;
};

}  // namespace backsolve::learned
