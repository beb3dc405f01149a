#pragma once

#include <backsolve/nn/tensor.hpp>
#include <backsolve/numeric/matrix.hpp>

namespace backsolve::learned {

/// H = U·S·Vᵀ, without the singular values that single precision could not use.
struct Singular {
  explicit Singular(const nn::Tensor& matrix);

  Matrix rotation;  ///< U
  Matrix rotated;   ///< S·Vᵀ
  Vector power;     ///< S²
};

/// Up to this shorter side, the decomposition takes some seconds at most.
inline constexpr std::size_t most_singular = 3000;

// Between a matrix and a tensor's (pixel, channel).
Matrix as_matrix(const nn::Tensor& tensor);
nn::Tensor as_tensor(const Matrix& matrix);

/// A matrix P for which the vectors x·P are about white, as far as these samples of x can tell.
nn::Tensor whitening_matrix(const nn::Tensor& samples);

}  // namespace backsolve::learned
