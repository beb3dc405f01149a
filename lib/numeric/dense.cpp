#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/numeric/dense.hpp>

#include <cblas.h>
#include <omp.h>

#include <algorithm>
#include <limits>
#include <vector>

extern "C" {
// NOLINTBEGIN(readability-identifier-naming): LAPACK's names
void dtpqrt_(const int* m, const int* n, const int* l, const int* nb, double* a, const int* lda, double* b,
             const int* ldb, double* t, const int* ldt, double* work, int* info);
void dpotri_(const char* uplo, const int* n, double* a, const int* lda, int* info, std::size_t uplo_length);
// NOLINTEND(readability-identifier-naming)
}

namespace backsolve::numeric {
namespace {

/// Every call passes through here before it reaches the library.
int length(std::size_t size) {
  static const bool has_room =
      has_room_for_blas(static_cast<std::size_t>(std::max(omp_get_max_threads(), omp_get_num_threads())));
  if (!has_room) fail("{}", no_room_for_blas);
  if (size > std::numeric_limits<int>::max()) fail("a matrix with a side of {} is too large", size);
  return static_cast<int>(size);
}

template <class T, class Gemm, class Gemv>
void product(MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c, T scale, T keep, Gemm gemm, Gemv gemv) {
  if (a.columns != b.rows || c.rows != a.rows || c.columns != b.columns) throw std::logic_error("shapes of a product");
  if (c.rows == 0 || c.columns == 0) return;
  const auto order = [](const auto& matrix) { return matrix.by_columns ? CblasColMajor : CblasRowMajor; };
  const auto stride = [](const auto& matrix) { return std::max(1, length(matrix.stride)); };
  if (c.columns == 1 && a.columns > 0) {
    gemv(order(a), CblasNoTrans, length(a.rows), length(a.columns), scale, a.data, stride(a), b.data,
         b.by_columns ? 1 : stride(b), keep, c.data, c.by_columns ? 1 : stride(c));
    return;
  }
  const auto flip = [&](const auto& matrix) { return matrix.by_columns == c.by_columns ? CblasNoTrans : CblasTrans; };
  gemm(order(c), flip(a), flip(b), length(c.rows), length(c.columns), length(a.columns), scale, a.data, stride(a),
       b.data, stride(b), keep, c.data, stride(c));
}

}  // namespace

void multiply(MatrixView<const float> a, MatrixView<const float> b, MatrixView<float> c, float scale, float keep) {
  product(a, b, c, scale, keep, cblas_sgemm, cblas_sgemv);
}

void multiply(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c, double scale, double keep) {
  product(a, b, c, scale, keep, cblas_dgemm, cblas_dgemv);
}

void absorb_rows(MatrixView<double> r, MatrixView<double> rows, std::size_t triangular_rows) {
  if (rows.rows == 0) return;
  const int m = length(rows.rows);
  const int n = length(r.columns);
  const int triangular = length(triangular_rows);
  const int block = std::min(n, 16);
  const int r_stride = length(r.stride);
  const int rows_stride = length(rows.stride);
  std::vector<double> reflectors(r.columns * static_cast<std::size_t>(block));
  std::vector<double> work(reflectors.size());
  int info = 0;
  dtpqrt_(&m, &n, &triangular, &block, r.data, &r_stride, rows.data, &rows_stride, reflectors.data(), &block,
          work.data(), &info);
  if (info != 0) throw std::logic_error("arguments of a QR update");
}

bool invert_from_factor(MatrixView<double> r) {
  const int n = length(r.rows);
  const int stride = std::max(1, length(r.stride));
  int info = 0;
  dpotri_("U", &n, r.data, &stride, &info, 1);
  return info == 0;
}

}  // namespace backsolve::numeric
