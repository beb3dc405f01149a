#pragma once

#include <backsolve/learned/operator_layers.hpp>

/// Each structure is one function. A batch has `data`, and for pictures that are not unrolled also `start`, their
/// Gaussian estimate; both are then on the scene's pixels.
namespace backsolve::learned {

/// f, by whichever structure the network has.
Tensor estimate(nn::Pass& pass, const Network& network, const nn::Batch& batch);
/// The Gaussian posterior mean.
Tensor gaussian_estimate(nn::Pass& pass, const Network& network, const nn::Batch& batch);
/// The mean of f that a network of a matrix sets aside.
Tensor centre_of(nn::Pass& pass, const Network& network);
/// Whether `estimate` looks at `start`.
bool needs_start(const Network& network);

Tensor unrolled(nn::Pass& pass, const Network& network, const Tensor& g);
/// A g, for a matrix.
Tensor classical_product(nn::Pass& pass, const Network& network, const Tensor& g);
Tensor linear_form(nn::Pass& pass, const Network& network, const nn::Batch& batch);
Tensor fourier_network(nn::Pass& pass, const Network& network, const Tensor& start);
Tensor wavelet_network(nn::Pass& pass, const Network& network, const Tensor& start);
/// Feed-forward, residual or encoder-decoder.
Tensor dense_network(nn::Pass& pass, const Network& network, const Tensor& x);
/// Feed-forward or residual.
Tensor convolutional_stack(nn::Pass& pass, const Network& network, const Tensor& g);
Tensor encoder_decoder(nn::Pass& pass, const Network& network, const Tensor& g, const Tensor& start);

/// The infrared chain. Radiances are those beyond what the surfaces mirror, so a surface's is its emissivity times that
/// of a black body at its temperature.
struct ChainResult {
  Tensor denoised;
  Tensor sharp;
  Tensor logits;
  Tensor chances;
  Tensor black_body;  ///< The mean over the classes, and its standard deviation.
  Tensor black_body_std;
};
ChainResult infrared_chain(nn::Pass& pass, const Network& network, const Tensor& g, const Tensor& start);

/// Learning rates are relative to these paces: for the logarithm of a number, and for a weight of a sum of one term.
inline constexpr double pace_of_logarithms = 2;
inline constexpr double pace_of_sums = 3;

}  // namespace backsolve::learned
