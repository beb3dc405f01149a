#pragma once

#include <backsolve/inverse/linear_operator.hpp>
#include <backsolve/numeric/dense.hpp>

namespace backsolve::inverse {

/// A stored matrix (m, n). Copies of an `Array` share their values, so one per thread costs nothing.
template <class T>
class DenseOperator final : public LinearOperator<T> {
 public:
  explicit DenseOperator(const Array& matrix)
      : LinearOperator<T>({matrix.shape().at(1)}, {matrix.shape().at(0)}),
        matrix_(matrix.as(type_of<T>())),
        view_{matrix_.values<T>().data(), matrix.shape()[0], matrix.shape()[1]} {}

  void apply(std::span<const T> f, std::span<T> g) const override { product(view_, f, g); }
  void adjoint(std::span<const T> g, std::span<T> f) const override { product(view_.transposed(), g, f); }

  void columns(std::span<const std::size_t> indices, std::span<T> result) const override {
    const Array chosen = matrix_.take(1, indices).transposed();
    std::ranges::copy(chosen.values<T>(), result.begin());
  }

 private:
  static void product(numeric::MatrixView<const T> matrix, std::span<const T> in, std::span<T> out) {
    numeric::multiply(matrix, {in.data(), in.size(), 1}, numeric::MatrixView<T>{out.data(), out.size(), 1});
  }

  Array matrix_;
  numeric::MatrixView<const T> view_;
};

}  // namespace backsolve::inverse
