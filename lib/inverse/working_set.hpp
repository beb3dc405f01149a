#pragma once

#include <backsolve/inverse/active_set.hpp>
#include <backsolve/inverse/linear_operator.hpp>
#include <backsolve/inverse/stopping.hpp>

namespace backsolve::inverse {

/// Minimises ‖g − H f‖² + λ‖f‖₁, over f >= 0 or all f, when the solution is sparse.
///
/// Each round applies the adjoint once to find the entries that most want to leave zero, makes only their columns of
/// H, and solves the small problem exactly. So H never has to exist, and its conditioning does not matter.
template <class T>
class WorkingSet {
 public:
  WorkingSet(const LinearOperator<T>& forward, std::span<const T> g, bool non_negative);

  /// Continues from the last solution. Converged when no entry's slope exceeds the tolerance's share of ‖Hᵀg‖∞.
  Summary solve(double lambda, const Stopping& stopping);

  /// The least λ whose solution is zero.
  [[nodiscard]] double lambda_of_zero() const { return 2 * largest_slope_; }

  /// Fits the entries that are in use once more, without λ.
  void remove_bias() { refit(0, 1e-6 * largest_slope_); }

  void copy_solution(std::span<T> f) const;

  /// The λ that minimises generalised cross-validation, ‖g − H f‖² / (1 − k/m)² with k entries in use, along a path
  /// down from the λ that gives zero. For a random H that is also the λ of the least error in f. It ends with the
  /// solution at that λ.
  double cross_validate();

 private:
  [[nodiscard]] std::vector<std::size_t> candidates(double least_slope) const;
  void add_columns(const std::vector<std::size_t>& indices);
  void refit(double lambda, double tolerance);

  const LinearOperator<T>* forward_;
  bool non_negative_;
  std::vector<double> data_;
  double largest_slope_ = 0;
  std::vector<std::size_t> indices_;
  std::vector<double> signs_;
  std::vector<double> columns_;      // (index, output), times its sign
  std::vector<double> projections_;  // of the data on each column
  ActiveSet small_;
  std::vector<double> residual_;
  Buffer<T> slopes_;  // Hᵀ residual
};

}  // namespace backsolve::inverse
