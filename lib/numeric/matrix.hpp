#pragma once

#include <backsolve/numeric/dense.hpp>

#include <Eigen/Core>

#include <optional>

namespace backsolve {

using Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;

inline std::vector<double> as_list(const Vector& values) { return {values.begin(), values.end()}; }
inline Vector as_vector(const std::vector<double>& values) {
  return Eigen::Map<const Vector>(values.data(), static_cast<Index>(values.size()));
}

/// The standard deviation about the mean.
inline double spread_of(const Vector& values) {
  if (values.size() == 0 || values.minCoeff() == values.maxCoeff()) return 0;
  return (values.array() - values.mean()).matrix().stableNorm() / std::sqrt(static_cast<double>(values.size()));
}

namespace numeric {

/// a b, through BLAS.
inline Matrix product(MatrixView<const double> a, MatrixView<const double> b) {
  Matrix c(a.rows, b.columns);
  multiply(a, b, view(c));
  return c;
}

/// b = (LLᵀ)⁻¹ b.
inline void solve_from_factor(MatrixView<const double> lower, MatrixView<double> b) {
  solve(Triangle::lower, lower, b);
  solve(Triangle::upper, lower.transposed(), b);
}

/// R, with as many columns as the rank, for a positive semi-definite a = RRᵀ given by its lower triangle.
Matrix semidefinite_root(Matrix a);

/// W and a, with Wᵀ·whole·W = I and Wᵀ·part·W = diag(a), ascending, for symmetric matrices. Nothing unless `whole` is
/// positive definite.
struct CommonBasis {
  Matrix vectors;
  Vector shares;
};
std::optional<CommonBasis> common_basis(Matrix part, Matrix whole);

/// Copies the part of a square matrix below its diagonal to the part above.
void mirror_lower(Matrix& square);

}  // namespace numeric
}  // namespace backsolve
