#pragma once

#include <backsolve/core/memory.hpp>
#include <backsolve/numeric/matrix.hpp>

/// Normal equations in double precision, built on one kernel: the inner products of columns.
///
/// Columns lie in memory as the kernel reads them, so nothing is packed, and it uses the widest vectors on processors
/// that are newer than the BLAS. Together that halves the time at the sizes of a network's Jacobian.
namespace backsolve::numeric {

/// The length of the columns below is a multiple of this.
inline constexpr std::size_t column_grain = 8;

/// c += scale · aᵀb on one thread. All are stored by columns.
void add_column_products(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c,
                         double scale = 1);

/// A symmetric matrix, of which the upper triangle counts, or a triangular factor.
class UpperMatrix {
 public:
  explicit UpperMatrix(std::size_t size = 0);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] MatrixView<double> view() { return {values_.data(), size_, size_, stride_, true}; }
  [[nodiscard]] MatrixView<const double> view() const { return {values_.data(), size_, size_, stride_, true}; }

  void set_zero();
  /// += rowsᵀ rows, on all threads. The bits do not depend on their number.
  void add_gram(MatrixView<const double> rows);
  /// Becomes R, with RᵀR = a + diag(shift). False unless that is positive definite and finite.
  bool factor(const UpperMatrix& a, const Vector& shift);
  /// (RᵀR)⁻¹ b, for a factor.
  [[nodiscard]] Vector solve(Vector b) const;

 private:
  std::size_t size_;
  std::size_t stride_;
  Buffer<double> values_;
};

}  // namespace backsolve::numeric
