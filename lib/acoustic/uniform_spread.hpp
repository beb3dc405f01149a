#pragma once

#include <backsolve/acoustic/steering.hpp>
#include <backsolve/inverse/fourier_blur.hpp>

namespace backsolve::acoustic {

/// The point-spread of the middle of a plane grid, taken to hold all over it: a convolution, with no sources beyond the
/// grid. It suits a field of view that is small beside its distance.
class UniformSpread final : public inverse::LinearOperator<float> {
 public:
  /// Fails unless the points are evenly spread in a plane.
  UniformSpread(const Beamformer& beamformer, const Points& points, const Shape& grid, double frequency);

  void apply(std::span<const float> f, std::span<float> g) const override;
  void adjoint(std::span<const float> g, std::span<float> f) const override;
  void columns(std::span<const std::size_t> indices, std::span<float> result) const override;

 private:
  Extent extent_;
  inverse::Psf kernel_;  // for every offset within the grid
  inverse::FourierBlur<float> blur_;
  mutable Buffer<float> frame_;
};

}  // namespace backsolve::acoustic
