#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/learned/singular.hpp>

namespace backsolve::learned {
namespace {

using ByRows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using numeric::view;

/// The eigenvectors of a·aᵀ whose eigenvalues count, and those.
std::pair<Matrix, Vector> principal_axes(numeric::MatrixView<const double> a) {
  require_memory(32 * square(static_cast<double>(a.rows)), "the singular values of the matrix");
  Matrix gram(a.rows, a.rows);
  numeric::multiply_by_transpose(a, view(gram));
  const Vector values = as_vector(numeric::eigenvectors(view(gram)));
  const Index rank = std::max<Index>(1, (values.array() > 1e-11 * values.maxCoeff()).count());
  return {gram.rightCols(rank), values.tail(rank)};
}

}  // namespace

Matrix as_matrix(const nn::Tensor& tensor) {
  return Eigen::Map<const ByRows>(tensor.data(), static_cast<Index>(tensor.layout().pixels()),
                                  static_cast<Index>(tensor.layout().channels))
      .cast<double>();
}

nn::Tensor as_tensor(const Matrix& matrix) {
  nn::Tensor tensor(nn::Layout::matrix(matrix.rows(), matrix.cols()));
  Eigen::Map<ByRows>(tensor.data(), matrix.rows(), matrix.cols()) = matrix.cast<float>();
  return tensor;
}

Singular::Singular(const nn::Tensor& matrix) {
  const Matrix h = as_matrix(matrix);
  const bool is_wide = h.rows() <= h.cols();
  std::tie(rotation, power) = principal_axes(is_wide ? view(h) : view(h).transposed());
  if (!is_wide) rotation = numeric::product(view(h), view(rotation)) * power.cwiseSqrt().cwiseInverse().asDiagonal();
  rotated = numeric::product(view(rotation).transposed(), view(h));
}

nn::Tensor whitening_matrix(const nn::Tensor& samples) {
  const auto count = static_cast<double>(samples.layout().pixels());
  const Singular x(samples);
  // With few samples for their length, the weak directions are mostly chance.
  const double few = std::min(1.0, square(static_cast<double>(samples.layout().channels) / count));
  const double floor = std::max(few * x.power[x.power.size() / 2], 1e-7 * x.power.maxCoeff());
  const Vector factors = (count / (x.power.array() * (x.power.array() + floor))).sqrt();
  return as_tensor(x.rotated.transpose() * factors.asDiagonal());
}

}  // namespace backsolve::learned
