#include <backsolve/learned/losses.hpp>
#include <backsolve/learned/structures.hpp>

namespace backsolve::learned {
namespace {

using nn::Batch;
using nn::number;
using nn::Pass;

Tensor chain_loss(const Network& network, Pass& pass, const Batch& batch) {
  const ChainResult result = infrared_chain(pass, network, batch.at("data"), batch.at("start"));
  const Tensor& truth = batch.at("truth");
  const Tensor usual = pass.filled("start_error", {}, 0, 0);
  const Tensor sharpness = mean_squares((result.sharp - truth) / usual);
  const Tensor cleanness =
      mean_squares(inner_part(network.problem, result.denoised - measure(pass, network.problem, truth)));
  // e²/σ + σ is least where σ² is the mean of e².
  const Tensor error = result.black_body - batch.at("black_body");
  const Tensor honesty = item_means(add_product(result.black_body_std, error, error / result.black_body_std)) / usual;
  return item_means(cross_entropy(result.logits, batch.at("classes"))) + number(0.02) * (sharpness + honesty) +
         cleanness * number(0.002 / square(std::max(network.problem.noise, 0.1 * network.starting.error)));
}

/// A source that is one point off has a larger error than none at all, so the plain error would favour faint ones. The
/// error in the map keeps the levels right.
Tensor map_loss(const Network& network, Pass& pass, const Batch& batch) {
  const Tensor error = estimate(pass, network, batch) - batch.at("truth");
  const Starting& f = network.starting;
  return mean_squares(error) / number(f.density * (f.variance + square(f.mean))) +
         number(30) * mean_squares(measure(pass, network.problem, error));
}

Tensor loss_without_truth(const Network& network, Pass& pass, const Batch& batch) {
  const Problem& problem = network.problem;
  const Tensor f = estimate(pass, network, batch);
  const Tensor& g = batch.at("data");
  const auto size = static_cast<double>(element_count(problem.data_shape));
  const auto sum = [&](const Tensor& x, double weight) {
    const double items = problem.has_matrix() ? 1
                                              : static_cast<double>(problem.optics.scene.size()) /
                                                    static_cast<double>(g.layout().item_size());
    return mean_squares(x) *
           number(weight * items * static_cast<double>(x.layout().item_size()) / size / square(problem.noise));
  };
  if (problem.has_matrix()) {
    const Tensor mean =
        pass.weight("prior_mean", {1, f.layout().extent, f.layout().channels}, network.starting.error, [&] {
          const std::size_t items = g.layout().items;
          const Tensor estimates =
              gaussian_estimate(pass, network, batch).reshaped(nn::Layout::matrix(items, f.layout().channels));
          return product(Tensor::filled(nn::Layout::vectors(1, items), 1 / static_cast<float>(items)), estimates);
        });
    return sum(g - measure(pass, problem, f), 1) + sum(f - mean, problem.weight);
  }
  // The loss is quadratic, and least at the Gaussian estimate. Expanded about that, it needs nothing beyond a patch.
  const Tensor change = f - batch.at("start");
  const Operator& prior = roughness(pass, problem, problem.prior, g.layout().extent);
  return batch.at("objective") *
             number(static_cast<double>(problem.optics.scene.size()) / size / square(problem.noise)) +
         sum(measure(pass, problem, change), 1 / static_cast<double>(square(problem.optics.decimation))) +
         sum(through(prior, change), problem.weight);
}

}  // namespace

nn::ItemScore error_of(const Network& network) {
  return
      [=](Pass& pass, const Batch& batch) { return mean_squares(estimate(pass, network, batch) - batch.at("truth")); };
}

nn::ItemScore gaussian_error_of(const Network& network) {
  return [=](Pass& pass, const Batch& batch) {
    return mean_squares(gaussian_estimate(pass, network, batch) - batch.at("truth"));
  };
}

nn::ItemScore loss_of(const Network& network, bool has_truth) {
  if (network.design.structure == Structure::infrared) return std::bind_front(chain_loss, network);
  if (network.problem.is_sound && is_unrolled(network.design.structure)) return std::bind_front(map_loss, network);
  return has_truth ? error_of(network) : std::bind_front(loss_without_truth, network);
}

}  // namespace backsolve::learned
