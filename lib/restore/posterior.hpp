#pragma once

#include <backsolve/inverse/gaussian_model.hpp>
#include <backsolve/restore/items.hpp>

namespace backsolve::restore {

enum class Inference : std::uint8_t { automatic, exact, perturbation, langevin, gibbs, variational };
inline const Names inference_names{"auto", "exact", "perturbation", "langevin", "gibbs", "variational"};

struct BayesOptions {
  std::optional<inverse::Derivative> prior;
  inverse::KnownScales known;
  Inference inference = Inference::automatic;
  bool heavy_tails = false;
  std::optional<std::size_t> samples;
  std::size_t kept_samples = 0;
  std::uint64_t seed = 0;

  [[nodiscard]] bool is_sampler() const {
    return inference >= Inference::perturbation && inference <= Inference::gibbs;
  }
};

/// From the solver's f to the result: offset + scale · f within a window. g was divided by the same scale.
struct Placement {
  numeric::Window window;
  double offset = 0;
  double scale = 1;

  [[nodiscard]] inverse::KnownScales scaled(const inverse::KnownScales& known) const;
};

/// Changes the mean and the variance, which is in units of the noise's.
template <class T>
using Refinement = std::function<void(std::span<T> mean, std::span<T> variance)>;

/// Fills the mean, the standard deviation and any samples of one item. `scales` and the first guess in `f` are those of
/// the model's `estimate`.
template <class T>
Outcome summarise_posterior(inverse::GaussianModel<T>& model, std::span<const T> g, inverse::Scales scales,
                            const BayesOptions& options, const Random& random, const Placement& placement,
                            std::span<T> f, std::span<const Array> results, const Refinement<T>& refine = {});

}  // namespace backsolve::restore
