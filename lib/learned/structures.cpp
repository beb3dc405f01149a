#include <backsolve/learned/structures.hpp>

namespace backsolve::learned {

namespace {

Tensor centred_data(nn::Pass& pass, const Network& network, const nn::Batch& batch) {
  return batch.at("data") -
         pass.derived("centre of data", [&] { return measure(pass, network.problem, centre_of(pass, network)); });
}

}  // namespace

Tensor centre_of(nn::Pass& pass, const Network& network) {
  const nn::Layout layout = nn::Layout::vectors(1, network.problem.matrix.layout().channels);
  return pass.weight("mean_of_f", layout, 0, [&] {
    return network.starting.centre.empty() ? Tensor::filled(layout, 0) : network.starting.centre;
  });
}

Tensor gaussian_estimate(nn::Pass& pass, const Network& network, const nn::Batch& batch) {
  if (!network.problem.has_matrix()) return batch.at("start");
  return classical_product(pass, network, centred_data(pass, network, batch)) + centre_of(pass, network);
}

bool needs_start(const Network& network) {
  const Structure structure = network.design.structure;
  if (structure == Structure::wavelet) return network.problem.optics.psf || network.problem.optics.decimation > 1;
  return !is_unrolled(structure) && structure != Structure::feed_forward && structure != Structure::residual;
}

Tensor estimate(nn::Pass& pass, const Network& network, const nn::Batch& batch) {
  const Tensor& g = batch.at("data");
  const Structure structure = network.design.structure;
  if (is_unrolled(structure)) return unrolled(pass, network, g);
  if (network.problem.has_matrix()) {
    const Tensor centred = centred_data(pass, network, batch);
    return (is_linear_form(structure) ? linear_form(pass, network, {{"data", centred}})
                                      : dense_network(pass, network, classical_product(pass, network, centred))) +
           centre_of(pass, network);
  }
  if (is_linear_form(structure)) return linear_form(pass, network, batch);
  const Tensor start = needs_start(network) ? batch.at("start") : g;
  if (structure == Structure::fourier) return fourier_network(pass, network, start);
  if (structure == Structure::wavelet) return wavelet_network(pass, network, start);
  if (structure == Structure::infrared) return infrared_chain(pass, network, g, start).sharp;
  if (network.design.dense) return dense_network(pass, network, start.as_vectors()).reshaped(start.layout());
  if (structure == Structure::encoder_decoder) return encoder_decoder(pass, network, g, start);
  return convolutional_stack(pass, network, g);
}

}  // namespace backsolve::learned
