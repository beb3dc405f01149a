#pragma once

#include <backsolve/core/text.hpp>
#include <backsolve/numeric/matrix.hpp>

#include <optional>

namespace backsolve::pinn {

enum class Optimiser : std::uint8_t { levenberg_marquardt, lbfgs, adam };
inline const Names optimiser_names{"lm", "lbfgs", "adam"};

/// What is left empty adapts.
struct TrainOptions {
  Names inputs;  ///< Of a plain fit.
  Names targets;
  std::vector<Index> layers;
  std::vector<Index> function_layers;
  std::optional<std::size_t> points;
  std::optional<std::size_t> windows;
  std::optional<double> condition_weight;
  std::optional<double> data_weight;
  std::optional<Optimiser> optimiser;
  double learning_rate = 3e-3;
  std::optional<double> tolerance;
  std::optional<double> max_seconds;
  std::optional<std::size_t> iterations;
  std::uint64_t seed = 0;
};

}  // namespace backsolve::pinn
