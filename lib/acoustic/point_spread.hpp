#pragma once

#include <backsolve/acoustic/finer_grid.hpp>
#include <backsolve/acoustic/steering.hpp>
#include <backsolve/inverse/linear_operator.hpp>

namespace backsolve::acoustic {

/// From the powers of uncorrelated sources on the grid to their unclipped delay-and-sum map:
///
///     A(i, j) = gain · (|h_iᴴ a_j|² − Σ_m |h_im|²·|a_jm|²)
///
/// with the sum only where the diagonal is removed. A is never stored: A q is the map of Σ q_j·a_j·a_jᴴ, and Aᵀ swaps
/// h and a.
class PointSpread final : public inverse::LinearOperator<float> {
 public:
  /// The arguments must outlive it. `grid` is the shape that the focus points form.
  PointSpread(const Beamformer& beamformer, const FinerGrid& sources, std::span<const Point> focus, const Shape& grid,
              double frequency)
      : LinearOperator(sources.shape(), grid),
        beamformer_(beamformer),
        sources_(sources.points()),
        focus_(focus),
        frequency_(frequency) {}

  void apply(std::span<const float> f, std::span<float> g) const override { spread(f, Role::source, Role::focus, g); }
  void adjoint(std::span<const float> g, std::span<float> f) const override { spread(g, Role::focus, Role::source, f); }
  void columns(std::span<const std::size_t> indices, std::span<float> result) const override;

 private:
  void spread(std::span<const float> weights, Role from, Role to, std::span<float> map) const;

  const Beamformer& beamformer_;
  std::span<const Point> sources_;
  std::span<const Point> focus_;
  double frequency_;
};

}  // namespace backsolve::acoustic
