#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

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

  [[nodiscard]] T& operator()(std::size_t i, std::size_t j) const {
    return data[by_columns ? j * stride + i : i * stride + j];
  }
  [[nodiscard]] MatrixView block(std::size_t i, std::size_t j, std::size_t height, std::size_t width) const {
    return data == nullptr ? *this : MatrixView{&(*this)(i, j), height, width, stride, by_columns};
  }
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

/// Replaces the upper triangle `r` by that of the inverse of rᵀr. False if r is singular. A lower factor is passed
/// transposed.
bool invert_from_factor(MatrixView<double> r);

/// Replaces the lower triangle of `a` by L, with LLᵀ = a. False unless a is positive definite and finite.
bool cholesky(MatrixView<double> a);

/// Replaces the lower triangle of a positive semi-definite `a` by that of L, of which only the first `rank` columns
/// count. Row i of L belongs to row `order[i]` of a.
struct Pivots {
  std::vector<int> order;
  std::size_t rank;
};
Pivots pivoted_cholesky(MatrixView<double> a);

/// Replaces a lower triangle by that of its inverse.
void invert_lower(MatrixView<double> lower);

/// Replaces the lower triangle of a symmetric `a` by its eigenvectors, and returns the eigenvalues, ascending.
std::vector<double> eigenvectors(MatrixView<double> a);

/// LU with pivoting of a matrix in LAPACK's band storage, with `reach` diagonals on either side. False if it is
/// singular.
bool factor_bands(double* bands, std::size_t size, std::size_t reach, std::vector<int>& pivots);
bool factor_bands(std::complex<double>* bands, std::size_t size, std::size_t reach, std::vector<int>& pivots);

// Of the matrices below, any may be a transposed view.

/// b = t⁻¹ b, where t is the lower or upper triangle of its view.
enum class Triangle : std::uint8_t { lower, upper };
void solve(Triangle half, MatrixView<const double> t, MatrixView<double> b);

/// b = t b, likewise.
void multiply(Triangle half, MatrixView<const double> t, MatrixView<double> b);

/// The lower triangle of c = scale * a aᵀ + keep * c.
void multiply_by_transpose(MatrixView<const double> a, MatrixView<double> c, double scale = 1, double keep = 0);

}  // namespace backsolve::numeric
