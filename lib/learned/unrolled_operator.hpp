#pragma once

#include <backsolve/learned/operator_layers.hpp>

namespace backsolve::learned {

/// H as the unrolled networks use it. Under an unknown boundary, f is larger than its picture.
///
/// Its waves are the directions in which HᵀH is diagonal: the singular vectors of a matrix, or the Fourier or cosine
/// basis of a picture, where that holds away from the borders.
class UnrolledOperator {
 public:
  /// With `in_waves`, the data of a matrix are taken along its singular vectors.
  UnrolledOperator(nn::Pass& pass, const Network& network, const Tensor& g, bool in_waves);

  [[nodiscard]] Tensor zero() const { return Tensor::filled(unknowns_, 0); }
  /// The scene's part of f.
  [[nodiscard]] Tensor result(const Tensor& f) const;
  /// The inverse of ‖HᵀH‖.
  [[nodiscard]] Tensor safe_step() const;

  [[nodiscard]] const Tensor& data() const { return data_; }
  /// H f, g − H f, and Hᵀ of such a residual.
  [[nodiscard]] Tensor apply(const Tensor& f) const;
  [[nodiscard]] Tensor residual(const Tensor& f) const { return data_ - apply(f); }
  [[nodiscard]] Tensor adjoint(const Tensor& residual) const;

  // With `in_waves` only.
  /// The eigenvalues of HᵀH for the waves that H sees, and their share among all.
  [[nodiscard]] const Tensor& power() const { return power_; }
  [[nodiscard]] double seen_share() const;
  /// Hᵀ residual, with each wave times its gain.
  [[nodiscard]] Tensor correction(const Tensor& residual, const Tensor& gains) const;
  /// How much of its own error such a correction gives each entry of f.
  [[nodiscard]] Tensor own_shares(const Tensor& gains) const;

 private:
  struct Imaging;
  nn::Pass& pass_;
  const Problem& problem_;
  const Imaging* imaging_ = nullptr;
  Tensor matrix_;
  Tensor data_;
  Tensor power_;
  nn::Layout unknowns_;
};

}  // namespace backsolve::learned
