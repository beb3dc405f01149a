#pragma once

#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>

#include <functional>
#include <span>
#include <vector>

namespace backsolve::numeric {

/// Solves A x = b for a positive definite A, with a positive definite M near its inverse. The work space is kept.
template <class T>
class ConjugateGradient {
 public:
  using Map = std::function<void(std::span<const T>, std::span<T>)>;

  /// On the error e in the norm √(eᵀA e). Meeting either the absolute or the relative one is enough.
  struct Tolerance {
    double absolute = 0;
    double relative = 0;  ///< Of the first error.
    std::size_t iterations = 3000;
  };

  ConjugateGradient(Map matrix, Map preconditioner)
      : matrix_(std::move(matrix)), preconditioner_(std::move(preconditioner)) {}

  /// From the `x` given. False if the iterations ran out first.
  bool solve(std::span<const T> b, std::span<T> x, const Tolerance& tolerance);

  // Of the last solution.
  [[nodiscard]] std::size_t iterations() const { return steps_.size(); }
  /// The extreme eigenvalues of M A that it met (Lanczos). They lie within the true ones.
  [[nodiscard]] Interval spectrum() const;

 private:
  Map matrix_;
  Map preconditioner_;
  Buffer<T> residual_;
  Buffer<T> direction_;
  Buffer<T> work_;
  std::vector<double> steps_;  // α and β of each iteration
  std::vector<double> turns_;
};

}  // namespace backsolve::numeric
