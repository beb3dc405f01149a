#pragma once

#include <backsolve/inverse/linear_operator.hpp>
#include <backsolve/inverse/psf.hpp>

namespace backsolve::inverse {

/// Convolution with any kernel through the Fourier transform. A periodic picture is its own plane; otherwise the
/// plane holds f, mirrored where the boundary asks for that, and g is the part that never wraps around.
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
  /// Calls `visit(index in the mirrored frame, index in f)` for each pixel of that frame.
  template <class Visit>
  void for_each_mirrored(const Visit& visit) const;

  Psf psf_;
  Boundary boundary_;
  numeric::Window source_;
  numeric::Window result_;
  numeric::PlaneTransform<T> transform_;
  Buffer<std::complex<T>> transfer_;  // (horizontal, vertical), divided by the plane's size
  Buffer<T> power_;                   // its squared size, likewise
  mutable Buffer<T> mirrored_;
};

}  // namespace backsolve::inverse
