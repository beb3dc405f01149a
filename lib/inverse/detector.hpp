#pragma once

#include <backsolve/core/take.hpp>
#include <backsolve/inverse/linear_operator.hpp>
#include <backsolve/inverse/psf.hpp>

#include <Eigen/SparseCore>

namespace backsolve::inverse {

/// The means over squares of a blurred scene, once for each shift of the optics. A shift by part of a pixel is
/// interpolated (Lanczos, six taps). Pixels that would look beyond the scene are zero.
template <class T>
class Detector final : public LinearOperator<T> {
 public:
  Detector(OperatorPointer<T> blur, const Optics& optics);

  void apply(std::span<const T> f, std::span<T> g) const override;
  void adjoint(std::span<const T> g, std::span<T> f) const override;
  [[nodiscard]] double norm_squared() const override;
  /// Without the aliases that couple frequencies.
  void add_power_response(const numeric::Frequencies& frequencies, std::span<T> sum) const override;

 private:
  using Sparse = Eigen::SparseMatrix<T, Eigen::RowMajor>;
  struct View {
    Sparse down;  // (picture, scene)
    Sparse across;
    Sparse down_transposed;
    Sparse across_transposed;
  };

  OperatorPointer<T> blur_;
  std::size_t factor_;
  bool shifted_;
  std::vector<View> views_;
  mutable Buffer<T> fine_;
  mutable Buffer<T> half_;  // (picture's rows, scene's columns)
};

/// The pixels of g that would look beyond the scene, ascending.
Indices unseen_pixels(const Optics& optics);

}  // namespace backsolve::inverse
