#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/numeric/matrix.hpp>

namespace backsolve::numeric {

Matrix semidefinite_root(Matrix a) {
  const auto [order, rank] = pivoted_cholesky(view(a));
  Matrix root = Matrix::Zero(a.rows(), static_cast<Index>(rank));
  for (Index j = 0; j < root.cols(); ++j) {
    for (Index i = j; i < a.rows(); ++i) root(order[i], j) = a(i, j);
  }
  return root;
}

std::optional<CommonBasis> common_basis(Matrix part, Matrix whole) {
  if (!cholesky(view(whole))) return std::nullopt;
  solve(Triangle::lower, view(whole), view(part));
  solve(Triangle::lower, view(whole), view(part).transposed());
  Vector shares = as_vector(eigenvectors(view(part)));
  solve(Triangle::upper, view(whole).transposed(), view(part));
  return CommonBasis{std::move(part), std::move(shares)};
}

void mirror_lower(Matrix& square) {
  constexpr Index side = 32;  // a tile and its image stay in the first-level cache
  const Index size = square.rows();
  const auto strip = [&](std::size_t number) {
    const Index left = static_cast<Index>(number) * side;
    for (Index top = left; top < size; top += side) {
      for (Index i = top; i < std::min(size, top + side); ++i) {
        for (Index j = left; j < std::min(i, left + side); ++j) square(j, i) = square(i, j);
      }
    }
  };
  parallel_tasks(ceil_div(static_cast<std::size_t>(size), side), strip);
}

}  // namespace backsolve::numeric
