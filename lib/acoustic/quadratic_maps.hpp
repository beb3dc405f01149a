#pragma once

#include <backsolve/acoustic/steering.hpp>

#include <complex>

namespace backsolve::acoustic {

/// maps(l, p) = gain · vᴴ C_l v, where v is point p's vector at frequency l, and C_l is Hermitian, without its
/// diagonal if the beamformer removes that. Only the lower triangles of `matrices` (l, m, n) are read. With
/// `Role::focus` and cross-spectra this is delay-and-sum, unclipped.
void quadratic_maps(const Beamformer& beamformer, Role role, std::span<const Point> points,
                    std::span<const double> frequencies, std::span<const std::complex<float>> matrices,
                    std::span<float> maps);

}  // namespace backsolve::acoustic
