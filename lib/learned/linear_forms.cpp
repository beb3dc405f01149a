#include <backsolve/learned/singular.hpp>
#include <backsolve/learned/structures.hpp>
#include <backsolve/numeric/stored_arrays.hpp>

/// f = A g = B·Hᵀg = Hᵀ·C g, with A = (HᵀH + λDᵀD)⁻¹Hᵀ. The learned matrix is its classical value plus a change, which
/// acts on whitened values: the loss is then about as steep in every direction.
namespace backsolve::learned {
namespace {

using nn::Layout;
using numeric::view;

/// The transpose of A, B or C, for a matrix H and D = 1. Directions that Hᵀ cannot reach are left out of B.
Tensor classical_matrix(const Network& network, Structure form) {
  const Singular& h = network.starting.singular();
  Vector gains = (h.power.array() + network.problem.weight).inverse();
  if (form == Structure::bht) gains.array() /= h.power.array();
  const Matrix left = (form == Structure::bht ? h.rotated.transpose() : h.rotation) * gains.asDiagonal();
  return as_tensor(
      numeric::product(view(left), form == Structure::htc ? view(h.rotation).transposed() : view(h.rotated)));
}

Tensor dense_map(nn::Pass& pass, const Network& network, const Tensor& x, std::size_t outputs) {
  const std::size_t inputs = x.layout().item_size();
  const Tensor whitening = pass.fixed("whitening", [&] { return whitening_matrix(x.as_vectors()); });
  if (whitening.layout().pixels() != inputs) damaged("whitening");
  const std::size_t rank = whitening.layout().channels;
  const Tensor change =
      pass.filled("change", Layout::matrix(rank, outputs), network.starting.error / std::sqrt(rank), 0);
  if (!network.problem.has_matrix()) return product(product(x.as_vectors(), whitening), change);
  return product(x, pass.derived("matrix", [&] {
    return product(whitening, change) + pass.weight("classical", Layout::matrix(inputs, outputs), 0, [&] {
      return classical_matrix(network, network.design.structure);
    });
  }));
}

Tensor convolutional_map(nn::Pass& pass, const Network& network, const Tensor& x) {
  const Extent extent = x.layout().extent;
  const Tensor curvature = through(roughness(pass, network.problem, inverse::Derivative::laplacian, extent), x);
  const std::size_t side = network.design.width | 1U;
  const Layout taps{1, {network.problem.is_signals() ? 1 : side, side}};
  return correlate(pass.standardised("curvature", curvature),
                   pass.filled("change", taps, network.starting.error / 4, 0));
}

}  // namespace

Tensor classical_product(nn::Pass& pass, const Network& network, const Tensor& g) {
  return product(g, pass.weight("gaussian", network.problem.matrix.layout(), 0,
                                [&] { return classical_matrix(network, Structure::a); }));
}

Tensor linear_form(nn::Pass& pass, const Network& network, const nn::Batch& batch) {
  const Problem& problem = network.problem;
  const Structure form = network.design.structure;
  const Tensor& g = batch.at("data");
  const Layout result =
      problem.has_matrix() ? Layout::vectors(g.layout().items, problem.matrix.layout().channels) : g.layout();
  const Layout mapped = form == Structure::htc ? g.layout() : result;

  Tensor f = form == Structure::bht ? back_project(pass, problem, g) : g;
  f = network.design.dense ? dense_map(pass, network, f, mapped.item_size()).reshaped(mapped)
                           : convolutional_map(pass, network, f);
  if (form == Structure::htc) f = back_project(pass, problem, f);
  if (network.design.dense) f = f + pass.filled("mean", {1, result.extent, result.channels}, network.starting.error, 0);
  // For pictures the classical part is solved for, with their own boundary, and never stored as a matrix.
  return problem.has_matrix() ? f : f + batch.at("start");
}

}  // namespace backsolve::learned
