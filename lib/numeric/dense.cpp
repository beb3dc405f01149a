#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/numeric/dense.hpp>

#include <cblas.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

extern "C" {
void dtpqrt_(const int* m, const int* n, const int* l, const int* nb, double* a, const int* lda, double* b,
             const int* ldb, double* t, const int* ldt, double* work, int* info);
void dpotri_(const char* uplo, const int* n, double* a, const int* lda, int* info, std::size_t uplo_length);
void dpotrf_(const char* uplo, const int* n, double* a, const int* lda, int* info, std::size_t uplo_length);
void dpstrf_(const char* uplo, const int* n, double* a, const int* lda, int* piv, int* rank, const double* tol,
             double* work, int* info, std::size_t uplo_length);
void dtrtri_(const char* uplo, const char* diag, const int* n, double* a, const int* lda, int* info,
             std::size_t uplo_length, std::size_t diag_length);
void dsyevd_(const char* jobz, const char* uplo, const int* n, double* a, const int* lda, double* w, double* work,
             const int* lwork, int* iwork, const int* liwork, int* info, std::size_t jobz_length,
             std::size_t uplo_length);
void dgbtrf_(const int* m, const int* n, const int* kl, const int* ku, double* ab, const int* ldab, int* ipiv,
             int* info);
void zgbtrf_(const int* m, const int* n, const int* kl, const int* ku, std::complex<double>* ab, const int* ldab,
             int* ipiv, int* info);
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

auto order(const auto& matrix) { return matrix.by_columns ? CblasColMajor : CblasRowMajor; }
int stride(const auto& matrix) { return std::max(1, length(matrix.stride)); }

template <class T, class Routine>
void triangular(Triangle half, MatrixView<const T> t, MatrixView<T> b, Routine routine) {
  if (t.rows != b.rows) throw std::logic_error("shapes of a triangular product");
  if (b.rows == 0 || b.columns == 0) return;
  const bool flipped = t.by_columns != b.by_columns;
  routine(order(b), CblasLeft, (half == Triangle::lower) != flipped ? CblasLower : CblasUpper,
          flipped ? CblasTrans : CblasNoTrans, CblasNonUnit, length(b.rows), length(b.columns), 1, t.data, stride(t),
          b.data, stride(b));
}

template <class T, class Syrk>
void gram(MatrixView<const T> a, MatrixView<T> c, T scale, T keep, Syrk syrk) {
  if (a.rows != c.rows) throw std::logic_error("shapes of a symmetric product");
  syrk(order(c), CblasLower, a.by_columns == c.by_columns ? CblasNoTrans : CblasTrans, length(a.rows),
       length(a.columns), scale, a.data, stride(a), keep, c.data, stride(c));
}

template <class T, class Gbtrf>
bool band_factors(T* bands, std::size_t size, std::size_t reach, std::vector<int>& pivots, Gbtrf gbtrf) {
  const int n = length(size);
  const int side = length(reach);
  const int height = 3 * side + 1;
  int info = 0;
  pivots.resize(size);
  gbtrf(&n, &n, &side, &side, bands, &height, pivots.data(), &info);
  return info == 0;
}

template <class T, class Gemm, class Gemv>
void product(MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c, T scale, T keep, Gemm gemm, Gemv gemv) {
  if (a.columns != b.rows || c.rows != a.rows || c.columns != b.columns) throw std::logic_error("shapes of a product");
  if (c.rows == 0 || c.columns == 0) return;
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
  const int trapezoid = length(triangular_rows);
  const int block = std::min(n, 16);
  const int r_stride = length(r.stride);
  const int rows_stride = length(rows.stride);
  std::vector<double> reflectors(r.columns * static_cast<std::size_t>(block));
  std::vector<double> work(reflectors.size());
  int info = 0;
  dtpqrt_(&m, &n, &trapezoid, &block, r.data, &r_stride, rows.data, &rows_stride, reflectors.data(), &block,
          work.data(), &info);
  if (info != 0) throw std::logic_error("arguments of a QR update");
}

bool invert_from_factor(MatrixView<double> r) {
  const int n = length(r.rows);
  const int step = stride(r);
  int info = 0;
  dpotri_(r.by_columns ? "U" : "L", &n, r.data, &step, &info, 1);
  return info == 0;
}

bool cholesky(MatrixView<double> a) {
  const int n = length(a.rows);
  const int step = stride(a);
  int info = 0;
  dpotrf_("L", &n, a.data, &step, &info, 1);
  for (std::size_t i = 0; i < a.rows; ++i) {
    if (!std::isfinite(a(i, i))) return false;  // OpenBLAS lets NaN through
  }
  return info == 0;
}

Pivots pivoted_cholesky(MatrixView<double> a) {
  const int n = length(a.rows);
  const int step = stride(a);
  const double usual_tolerance = -1;
  std::vector<int> order(a.rows);
  std::vector<double> work(2 * a.rows);
  int rank = 0;
  int info = 0;
  dpstrf_("L", &n, a.data, &step, order.data(), &rank, &usual_tolerance, work.data(), &info, 1);
  for (int& row : order) --row;
  return {order, static_cast<std::size_t>(rank)};
}

void invert_lower(MatrixView<double> lower) {
  const int n = length(lower.rows);
  const int step = stride(lower);
  int info = 0;
  dtrtri_("L", "N", &n, lower.data, &step, &info, 1, 1);
  if (info != 0) throw std::logic_error("inverse of a singular triangle");
}

std::vector<double> eigenvectors(MatrixView<double> a) {
  const int n = length(a.rows);
  const int step = stride(a);
  const int room = length(1 + 70 * a.rows + 2 * a.rows * a.rows);
  const int index_room = 3 + 5 * n;
  std::vector<int> indices(static_cast<std::size_t>(index_room));
  std::vector<double> values(a.rows);
  std::vector<double> work(static_cast<std::size_t>(room));
  int info = 0;
  dsyevd_("V", "L", &n, a.data, &step, values.data(), work.data(), &room, indices.data(), &index_room, &info, 1, 1);
  if (info != 0) throw std::logic_error("eigenvalues of a matrix that is not finite");
  return values;
}

bool factor_bands(double* bands, std::size_t size, std::size_t reach, std::vector<int>& pivots) {
  return band_factors(bands, size, reach, pivots, dgbtrf_);
}
bool factor_bands(std::complex<double>* bands, std::size_t size, std::size_t reach, std::vector<int>& pivots) {
  return band_factors(bands, size, reach, pivots, zgbtrf_);
}

void solve(Triangle half, MatrixView<const double> t, MatrixView<double> b) {
  if (b.columns != 1 || t.rows != b.rows) return triangular(half, t, b, cblas_dtrsm);
  cblas_dtrsv(order(t), half == Triangle::lower ? CblasLower : CblasUpper, CblasNoTrans, CblasNonUnit, length(t.rows),
              t.data, stride(t), b.data, b.by_columns ? 1 : stride(b));
}

void multiply(Triangle half, MatrixView<const double> t, MatrixView<double> b) { triangular(half, t, b, cblas_dtrmm); }

void multiply_by_transpose(MatrixView<const double> a, MatrixView<double> c, double scale, double keep) {
  gram(a, c, scale, keep, cblas_dsyrk);
}

}  // namespace backsolve::numeric
