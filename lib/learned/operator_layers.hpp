#pragma once

#include <backsolve/inverse/linear_operator.hpp>
#include <backsolve/learned/model.hpp>
#include <backsolve/nn/layers.hpp>

/// The classical solvers' operators as layers.
namespace backsolve::learned {

using Operator = inverse::LinearOperator<float>;
using nn::Tensor;

/// Of pictures. The operator must outlive the way back.
Tensor through(const Operator& forward, const Tensor& x);
Tensor through_adjoint(const Operator& forward, const Tensor& y);

/// The problem's blur between pictures of one extent, which mirrors them unless they are periodic.
const Operator& scene_blur(nn::Pass& pass, const Problem& problem, Extent extent);
const Operator& roughness(nn::Pass& pass, const Problem& problem, inverse::Derivative derivative, Extent extent);
const numeric::SpectralFilter<float>& wave_filter(nn::Pass& pass, const Problem& problem, Extent extent);

/// H f and Hᵀg, for a matrix or for `scene_blur`.
Tensor measure(nn::Pass& pass, const Problem& problem, const Tensor& f);
Tensor back_project(nn::Pass& pass, const Problem& problem, const Tensor& g);

/// Each item's root mean square of g − H f, where nothing beyond the borders has a part in it.
Tensor inner_misfits(nn::Pass& pass, const Problem& problem, const Tensor& g, const Tensor& f);
/// The pictures without a rim of the blur's reach, as far as they can spare it.
Tensor inner_part(const Problem& problem, const Tensor& pictures);

/// Part of each picture.
Tensor crop(const Tensor& pictures, numeric::Window window);
/// Each picture less its local mean, so that a network does not see the level.
Tensor high_pass(nn::Pass& pass, const Tensor& pictures);

}  // namespace backsolve::learned
