#pragma once

#include <cstddef>
#include <type_traits>

/// The one door to BLAS and LAPACK.
namespace backsolve::numeric {

/// A matrix in someone else's memory: element (i, j) is data[i * stride + j], or data[j * stride + i] if `by_columns`.
template <class T>
struct MatrixView {
  T* data;
  std::size_t rows;
  std::size_t columns;
  std::size_t stride = columns;
  bool by_columns = false;

  [[nodiscard]] MatrixView transposed() const { return {data, columns, rows, stride, !by_columns}; }
  operator MatrixView<const T>() const  // NOLINT(google-explicit-constructor): as T* becomes const T*
    requires(!std::is_const_v<T>)
  {
    return {data, rows, columns, stride, by_columns};
  }
};

/// A view of an Eigen matrix, or of a block of one.
template <class Matrix>
auto view(Matrix&& matrix) {
  using T = std::remove_pointer_t<decltype(matrix.data())>;
  return MatrixView<T>{matrix.data(), static_cast<std::size_t>(matrix.rows()), static_cast<std::size_t>(matrix.cols()),
                       static_cast<std::size_t>(matrix.outerStride()), !std::remove_cvref_t<Matrix>::IsRowMajor};
}

/// c = scale * a * b + keep * c.
void multiply(MatrixView<const float> a, MatrixView<const float> b, MatrixView<float> c, float scale = 1,
              float keep = 0);
void multiply(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c, double scale = 1,
              double keep = 0);

// The matrices below are stored by columns.

/// Replaces the upper triangle `r` by that of the QR factorisation of [r; rows], and destroys `rows`, whose last
/// `triangular_rows` rows are upper trapezoidal.
void absorb_rows(MatrixView<double> r, MatrixView<double> rows, std::size_t triangular_rows = 0);

/// Replaces the upper triangle `r` by that of the inverse of rᵀr. False if r is singular.
bool invert_from_factor(MatrixView<double> r);

}  // namespace backsolve::numeric
