#include <backsolve/learned/structures.hpp>

namespace backsolve::learned {

bool needs_start(const Network& network) {
  const Structure structure = network.design.structure;
  if (structure == Structure::wavelet) return network.problem.optics.psf || network.problem.optics.decimation > 1;
  return !is_unrolled(structure) &&
         (network.problem.has_matrix() || (structure != Structure::feed_forward && structure != Structure::residual));
}

Tensor estimate(nn::Pass& pass, const Network& network, const nn::Batch& batch) {
  const Tensor& g = batch.at("data");
  const Structure structure = network.design.structure;
  if (is_unrolled(structure)) return unrolled(pass, network, g);
  if (is_linear_form(structure)) return linear_form(pass, network, batch);
  const Tensor start = needs_start(network) ? gaussian_estimate(pass, network, batch) : g;
  if (structure == Structure::fourier) return fourier_network(pass, network, start);
  if (structure == Structure::wavelet) return wavelet_network(pass, network, start);
  if (structure == Structure::infrared) return infrared_chain(pass, network, g, start).sharp;
  if (network.design.dense) return dense_network(pass, network, start.as_vectors()).reshaped(start.layout());
  if (structure == Structure::encoder_decoder) return encoder_decoder(pass, network, g, start);
  return convolutional_stack(pass, network, g);
}

}  // namespace backsolve::learned
