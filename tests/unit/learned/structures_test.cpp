#include <backsolve/learned/losses.hpp>
#include <backsolve/learned/singular.hpp>
#include <backsolve/learned/structures.hpp>

#include "nn/slopes.hpp"

using namespace backsolve;
using namespace backsolve::learned;
using namespace backsolve::testing;

namespace {

Network small_network(Structure structure, bool has_matrix) {
  Network network{{structure, 2, is_unrolled(structure) || is_linear_form(structure) ? 3U : 16U, has_matrix},
                  {},
                  {0.05, 0.2, 0.3, 0.2, 1, 0.5, {}}};
  Problem& problem = network.problem;
  problem.noise = problem.weight = 0.1;
  problem.labels = {0, 1};
  problem.emissivities = {0.9, 0.4};
  const Extent extent = structure == Structure::wavelet ? Extent{28, 30} : Extent{10, 12};  // room for the second level
  problem.data_shape = problem.result_shape = extent.shape();
  problem.optics = {inverse::Psf::gaussian(0.7), inverse::Boundary::unknown, 1, extent};
  if (!has_matrix) return network;
  problem.matrix = random_tensor(nn::Layout::matrix(12, 20), 9, 0.3);
  network.starting.singular = [singular = std::make_shared<Singular>(problem.matrix)]() -> const Singular& {
    return *singular;
  };
  return network;
}

double structure_error(const Network& network, const nn::ItemScore& loss) {
  const bool has_matrix = network.problem.has_matrix();
  const nn::Layout layout = has_matrix ? nn::Layout::vectors(6, 20)
                                       : nn::Layout{2, {network.problem.data_shape[0], network.problem.data_shape[1]}};
  nn::Weights weights;
  nn::Pass first(weights, 0);
  const Tensor f = soft_threshold(random_tensor(layout, 1), nn::number(0.8), false);
  const Tensor g = measure(first, network.problem, f);
  const nn::Batch batch{{"data", g + random_tensor(g.layout(), 2, 0.1)},
                        {"truth", f},
                        {"start", f + random_tensor(layout, 3, 0.3)},
                        {"objective", Tensor::filled({layout.items}, 0)}};
  loss(first, batch);
  // Layers that start at zero would hide those before them.
  for (auto& [name, block] : weights.blocks)
    block.values = block.values + random_tensor(block.values.layout(), 4, 0.03 * block.pace);
  return slope_error(weights, [&](nn::Pass& pass) { return loss(pass, batch); }, 0.003);
}

}  // namespace

TEST_CASE("structures: each passes the gradient checker, on a matrix and on pictures") {
  for (std::size_t k = 0; k + 1 < structure_names.size(); ++k) {
    const auto structure = static_cast<Structure>(k);
    for (const bool has_matrix : {false, true}) {
      if (has_matrix && (structure == Structure::fourier || structure == Structure::wavelet)) continue;
      INFO(structure_names[k] << (has_matrix ? " on a matrix" : " on pictures"));
      const Network network = small_network(structure, has_matrix);
      CHECK(structure_error(network, loss_of(network, true)) < 0.05);
      if (structure == Structure::bht) CHECK(structure_error(network, loss_of(network, false)) < 0.05);
    }
  }
}
