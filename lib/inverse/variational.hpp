#pragma once

#include <backsolve/inverse/gaussian_model.hpp>

/// Variational Bayes: the posterior as a product of one law for f and one for each scale, under Jeffreys' priors. The
/// expectations that need A⁻¹ come from a few fixed random vectors, whose solutions carry over from round to round.
namespace backsolve::inverse {

/// The fixed point under the Gaussian prior, which is also the maximum of the evidence. It sets the model's weight, and
/// moves the `f` given to the mean. Not `determined` if the scales did not settle.
template <class T>
Scales settle_scales(GaussianModel<T>& model, std::span<const T> g, const KnownScales& known, Scales scales,
                     const Random& random, std::span<T> f);

/// Whether the model is so small that a factorisation in each round is cheaper than random vectors.
template <class T>
bool has_dense_tails(const GaussianModel<T>& model) {
  return std::is_same_v<T, double> && model.size() <= 1000;
}

/// The fixed point with Student's law on the size of D f at each point, which keeps edges. It starts from the Gaussian
/// scales and mean, and leaves the model with the local weights that it found.
template <class T>
Scales settle_heavy_tails(GaussianModel<T>& model, std::span<const T> g, const KnownScales& known, Scales scales,
                          const Random& random, std::span<T> f);

}  // namespace backsolve::inverse
