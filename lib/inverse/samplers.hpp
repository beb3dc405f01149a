#pragma once

#include <backsolve/inverse/chain_diagnostics.hpp>
#include <backsolve/inverse/gaussian_model.hpp>

namespace backsolve::inverse {

enum class Sampler : std::uint8_t {
  /// The optimum under data and a prior mean that are perturbed by their own noise: independent draws.
  perturbation,
  /// Preconditioned Langevin steps whose noise is the mean of two successive draws (Leimkuhler and Matthews, 2013),
  /// which leaves a Gaussian law unbiased at any stable step.
  langevin,
  /// A perturbed optimum, then the scales that are not known from their inverse gamma laws, in turn.
  gibbs,
};

inline constexpr std::size_t chain_count = 4;

struct SamplerOptions {
  Sampler sampler = Sampler::perturbation;
  std::size_t draws = 400;  ///< Of all chains together; rounded up to whole pairs in each.
  KnownScales known;
  numeric::Window watched;  ///< The part of f that the diagnostics look at.
};

template <class T>
struct SampleSummary {
  Buffer<T> mean;
  Buffer<T> variance;
  Scales scales;
  std::size_t draws = 0;
  /// The worst among the scales, and among 95 % of a few hundred values of f.
  ChainDiagnostics diagnostics;
};

/// Draws from the posterior, given its `mean` under `scales`, and shows each to `visit`.
template <class T>
SampleSummary<T> sample_posterior(GaussianModel<T>& model, std::span<const T> g, std::span<const T> mean,
                                  const Scales& scales, const SamplerOptions& options, const Random& random,
                                  const std::function<void(std::size_t, std::span<const T>)>& visit);

}  // namespace backsolve::inverse
