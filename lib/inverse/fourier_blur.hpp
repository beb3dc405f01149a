#pragma once

#include <backsolve/inverse/linear_operator.hpp>
#include <backsolve/inverse/psf.hpp>

namespace backsolve::inverse {

/// Convolution with any kernel through the Fourier transform. The plane holds f, continued as the boundary says, and g
/// is the part that never wraps around. A periodic picture of a size that transforms quickly is its own plane.
template <class T>
class FourierBlur final : public LinearOperator<T> {
 public:
  FourierBlur(Psf psf, Extent picture, Boundary boundary);

  void apply(std::span<const T> f, std::span<T> g) const override;
  void adjoint(std::span<const T> g, std::span<T> f) const override;
  void normal(std::span<const T> f, std::span<T> result) const override;
  [[nodiscard]] double norm_squared() const override;
  void add_power_response(const numeric::Frequencies& frequencies, std::span<T> sum) const override;

 private:
  void convolve(std::span<const T> in, numeric::Window from, T conjugation, std::span<T> out, numeric::Window to) const;
  /// The picture with its continuation around it, or itself if it needs none.
  [[nodiscard]] std::span<const T> continued(std::span<const T> picture) const;
  /// The adjoint of that.
  void fold(std::span<T> picture) const;

  Psf psf_;
  Boundary boundary_;
  numeric::Window source_;
  numeric::Window result_;
  numeric::PlaneTransform<T> transform_;
  Buffer<std::complex<T>> transfer_;  // (horizontal, vertical), divided by the plane's size
  Buffer<T> power_;                   // its squared size, likewise
  std::vector<std::size_t> rows_;     // of the picture, for each of the continued one
  std::vector<std::size_t> columns_;
  mutable Buffer<T> continued_;
};

}  // namespace backsolve::inverse
