#pragma once

#include <backsolve/core/random.hpp>
#include <backsolve/inverse/masked_operator.hpp>
#include <backsolve/inverse/roughness.hpp>

#include <Eigen/SparseCholesky>

namespace backsolve::inverse {

/// What patches of missing pixels add to the inverse of A = HᵀH + λ DᵀD. Within them A is little more than the prior,
/// which is sparse, and is factorised with their rims held fixed.
template <class T>
class HoleCorrection {
 public:
  HoleCorrection(const MaskedOperator<T>& forward, const Roughness<T>& prior, numeric::Window scene);

  void set_weight(double weight);
  /// z += C r.
  void add(std::span<const T> r, std::span<T> z) const;
  /// z += N(0, C).
  void add_draw(const Random& random, std::span<T> z) const;

 private:
  using Sparse = Eigen::SparseMatrix<double>;
  void add_within(const Eigen::VectorXd& values, std::span<T> z) const;

  Indices points_;  // of f, which have lost most of their data
  Sparse prior_;
  Sparse data_;
  double weight_ = 0;
  Eigen::SimplicialLLT<Sparse> factor_;
};

}  // namespace backsolve::inverse
