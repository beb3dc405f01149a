#pragma once

#include <backsolve/nn/layers.hpp>
#include <backsolve/nn/weights.hpp>

#include <numeric>

#include "gradient_check.hpp"

namespace backsolve::testing {

inline nn::Tensor random_tensor(nn::Layout layout, std::uint64_t seed, double spread = 1, double mean = 0) {
  return nn::Tensor(layout, Array::of(noise(layout.size(), seed))) * nn::number(spread) + nn::number(mean);
}

/// The worst error of the slopes of a weighted sum of the results, by any learned block, along random directions and
/// along the slopes themselves. The step is in units of each block's pace.
inline double slope_error(nn::Weights& weights, const std::function<nn::Tensor(nn::Pass&)>& network, double step) {
  const auto run = [&](nn::Pass& pass) {
    const nn::Tensor result = network(pass);
    const nn::Tensor terms = result * random_tensor(result.layout(), 77, 0.5, 1);
    terms.backpropagate();
    return std::accumulate(terms.values().begin(), terms.values().end(), 0.0);
  };
  nn::Pass learner(weights);
  learner.begin(true);
  const double sum = run(learner);
  std::size_t checked = 0;
  double worst = 0;
  for (const auto& entry : learner.gradient()) {
    nn::Weights::Block& block = weights.blocks.at(entry.first);
    const nn::Tensor& slopes = entry.second;
    const nn::Tensor origin = block.values;
    // Single precision cannot show a change that is tiny beside the sum, so faint blocks get longer steps, within
    // reason.
    const double root_size = std::sqrt(static_cast<double>(origin.size()));
    const double own_step =
        std::max(step, 1e-5 * std::abs(sum) / (block.pace * std::sqrt(slopes.mean_square()) * root_size));
    if (!(own_step < 100 * step)) continue;
    ++checked;
    const std::array directions{slopes * nn::number(block.pace / std::sqrt(slopes.mean_square() + 1e-60)),
                                random_tensor(origin.layout(), 5, block.pace)};
    const auto objective = [&](const Vector& x, double /*needed*/) {
      block.values = origin + directions[0] * nn::number(x[0]) + directions[1] * nn::number(x[1]);
      nn::Pass pass(weights);
      numeric::Expansion expansion{run(pass), Vector(2)};
      for (Index d = 0; d < 2; ++d)
        expansion.gradient[d] =
            std::inner_product(slopes.values().begin(), slopes.values().end(), directions.at(d).data(), 0.0);
      return expansion;
    };
    const double error = gradient_error(objective, Vector::Zero(2), own_step / root_size);
    UNSCOPED_INFO(entry.first << ": " << error);
    worst = std::isnan(error) ? infinity : std::max(worst, error);
    block.values = origin;
  }
  CHECK(3 * checked >= 2 * learner.gradient().size());
  REQUIRE(checked > 0);
  return worst;
}

}  // namespace backsolve::testing
