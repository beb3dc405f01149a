#include <backsolve/physics/plain_fit.hpp>

namespace backsolve::physics {
namespace {

constexpr std::size_t most_modes = 600;

LinearModel plain_model(const Readings& readings, const Scale& scale, const integrate::PeriodicBox& box,
                        std::size_t modes) {
  LinearModel model({integrate::weight_count(modes)}, 0);
  Matrix rows(readings.size(), model.weights + 1);
  rows << box.basis(as_list(readings.points.col(0)), model.weights),
      (readings.value.array() - scale.mean) / scale.spread;
  rows = readings.weight.asDiagonal() * rows;
  model.absorb(rows);
  return model;
}

/// The best of squared-exponential priors of ever shorter length.
SpectralPrior search_lengths(const Readings& readings, const Scale& scale, const integrate::PeriodicBox& box,
                             std::size_t limit) {
  SpectralPrior best{{Spectrum()}};
  double best_evidence = -infinity;
  for (std::size_t bandwidth = 1, falls = 0; falls < 1 && (bandwidth == 1 || 3 * bandwidth < limit); bandwidth *= 2) {
    const SpectralPrior prior{{Spectrum::squared_exponential(static_cast<double>(bandwidth))}, 0.1};
    const LinearModel model =
        plain_model(readings, scale, box, prior.spectra[0].modes_that_matter(readings.size(), prior.noise, limit));
    const Posterior posterior(model, prior, {});
    // While the misfit is far above this noise, a shorter length may yet explain it.
    const bool explains = posterior.least_cost() < 3 * static_cast<double>(model.observations);
    if (posterior.log_evidence() <= best_evidence && explains) ++falls;
    if (posterior.log_evidence() <= best_evidence) continue;
    best_evidence = posterior.log_evidence();
    best = prior;
  }
  return best;
}

}  // namespace

std::size_t mode_limit(Index points, const integrate::PeriodicBox& box) {
  // Twice Nyquist: scattered points and later snapshots see beyond it.
  const double modes = static_cast<double>(points) * box.length / (box.length - box.gap);
  return std::clamp<std::size_t>(static_cast<std::size_t>(modes), 8, most_modes);
}

PlainFit fit_plain(const Readings& readings, const Scale& scale, const integrate::PeriodicBox& box, double noise_floor,
                   const std::optional<SpectralPrior>& start) {
  const std::size_t limit = mode_limit(readings.size(), box);
  PlainFit fit{start ? *start : search_lengths(readings, scale, box, limit), {}, -infinity};
  const auto wanted = [&] { return fit.prior.spectra[0].modes_that_matter(readings.size(), fit.prior.noise, limit); };
  std::size_t modes = 0;
  for (int round = 0; round < 6 && modes < wanted(); ++round) {
    modes = std::min(limit, wanted() * 5 / 4);
    const Posterior posterior = fit_prior(plain_model(readings, scale, box, modes), {}, noise_floor, 8, fit.prior);
    fit.weights = posterior.weights();
    fit.log_evidence = posterior.log_evidence();
  }
  return fit;
}

}  // namespace backsolve::physics
