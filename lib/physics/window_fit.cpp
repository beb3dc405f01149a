#include <backsolve/physics/window_fit.hpp>

namespace backsolve::physics {
namespace {

constexpr std::size_t most_iterations = 40;
constexpr std::size_t patience = 12;

double rms(const Vector& values) { return values.norm() / std::sqrt(static_cast<double>(values.size())); }

class WindowFitter {
 public:
  WindowFitter(const FlowSetting& setting, Snapshots window, const Knowledge& known, WindowFit start)
      : setting_(setting), flow_(setting, window), known_(known), fit_(std::move(start)) {
    for (const Snapshot& snapshot : window) points_ += snapshot.size();
    const auto components = static_cast<Index>(setting.components());
    limits_.assign(components,
                   setting.evolution.dimensions == 0
                       ? 1
                       : mode_limit(std::min(points_ / 2, 4 * window[0].size() + 40) / components, setting.box));
    limits_.resize(setting.scales.size(),
                   std::min<std::size_t>(mode_limit(std::ssize(window) / 2, time_box(window)), 150));
  }

  /// The joint mode favours flows that stretch the state, since those reach the data with smaller weights. Integrating
  /// the weights out (Laplace) charges for that by their precision. This is one Newton step on that term.
  Vector marginal_lambda() {
    const auto posterior_at = [&](const Estimate& estimate) {
      return Posterior(flow_.linearise(estimate, fit_.residuals, fit_.resolution), fit_.prior,
                       {known_.mean - estimate.lambda, known_.root});
    };
    const Posterior centre = posterior_at(fit_.estimate);
    Vector lambda = fit_.estimate.lambda;
    for (Index p = 0; p < lambda.size(); ++p) {
      constexpr double share = 0.1;
      const auto [weights, coefficients] = centre.ridge_step(p);
      Estimate moved = fit_.estimate;
      moved.weights += share * weights;
      moved.lambda += share * coefficients;
      const Posterior beside = posterior_at(moved);
      const double slope = (beside.log_weight_precision() - centre.log_weight_precision()) / share;
      if (std::abs(slope) < 5) lambda -= slope * coefficients;  // beyond that, the Gaussian picture has failed
    }
    return bounded(lambda);
  }

  WindowFit run(const Report& report) {
    fit_.converged = false;
    if (!resolve()) return fit_;
    int stalls = 0;
    std::optional<std::pair<LinearModel, Posterior>> last;
    for (fit_.iterations = 1; fit_.iterations <= most_iterations; ++fit_.iterations) {
      const LinearModel linear = flow_.linearise(fit_.estimate, fit_.residuals, fit_.resolution);
      if (!linear.factor.allFinite()) break;
      // The noise falls no faster than the true misfit, or the steps would trust a linearisation that does not hold.
      const double floor = std::max(setting_.noise_floor(), (damping_ > 0 ? 0.5 : 0.1) * rms(fit_.residuals));
      const double old_noise = fit_.prior.noise;
      const Knowledge relative{known_.mean - fit_.estimate.lambda, known_.root};
      Posterior posterior = fit_prior(linear, relative, floor, 2, fit_.prior);
      fit_.log_evidence = posterior.log_evidence();
      fit_.root = posterior.coefficient_root();
      fit_.amplification = flow_.amplification();
      const std::vector<bool> held = at_bounds(posterior.coefficient_step());
      if (std::ranges::count(held, true) > 0) posterior = Posterior(linear, fit_.prior, relative, {0, {}, held});
      const double movement = (fit_.root * posterior.coefficient_step()).norm();  // in standard errors
      const double gain = descend(linear, relative, held, posterior);
      report.detail(
          "iteration {}: noise {:.3g}, misfit {:.3g}, {:.3g} standard errors to go, damping {:.1g}; {} "
          "modes or nodes, steps of {:.3g}",
          fit_.iterations, fit_.prior.noise, rms(fit_.residuals), movement, damping_, fit_.resolution.size,
          fit_.resolution.step);

      const bool shares_settled = update_shares(linear, posterior);
      if (points_ < 3 * linear.weights) last.emplace(linear, posterior);
      const bool noise_settled = shares_settled && std::abs(std::log(fit_.prior.noise / old_noise)) < 0.1 &&
                                 rms(fit_.residuals) < 1.2 * fit_.prior.noise;
      const bool arrived = noise_settled && ((movement < 0.2 && gain < 2) || (movement < 0.02 && damping_ == 0));
      stalls = gain < 0.3 && !arrived ? stalls + 1 : 0;
      const bool stuck = stalls >= 2 && !sharpen_tangents();
      // Where the data is all but exact, the last digits come slowly: stop, and widen the errors by what is left.
      const bool near_exact = rms(fit_.residuals) < negligible_misfit;
      if (near_exact && !arrived && (stuck || fit_.iterations >= patience)) {
        fit_.root /= 1 + movement + rms(fit_.residuals) / fit_.prior.noise;
        fit_.converged = true;
        break;
      }
      if (stuck) {
        fit_.converged = movement < 1 && noise_settled;  // as near as the discretisation allows
        break;
      }
      const Vector coarse = fit_.residuals;
      if (!resolve()) break;
      fit_.converged = arrived && (fit_.residuals - coarse).norm() < 2 * discretisation_share() * fit_.prior.noise *
                                                                         std::sqrt(static_cast<double>(points_));
      if (fit_.converged) break;
    }
    // The prior is fitted to the same rows. The more of them the state uses up, the more the errors depend on it.
    if (last)
      fit_.root *= std::sqrt(1 - 0.6 * std::min(1.0, last->second.used_by(last->first) / static_cast<double>(points_)));
    fit_.change = flow_.change(fit_.estimate);
    fit_.ill_posed = flow_.is_ill_posed(fit_.estimate);
    return fit_;
  }

 private:
  /// Of the noise. An error this small moves λ by under a third of a standard error, unless the window is long.
  [[nodiscard]] double discretisation_share() const {
    return std::max(0.3 / std::sqrt(static_cast<double>(points_)), 0.02);
  }

  /// Gives the state the weights that its prior needs, and the flow a resolution whose error is far below the noise.
  bool resolve() {
    Sizes sizes;
    for (std::size_t field = 0; field < limits_.size(); ++field) {
      const double noise = fit_.prior.noise * fit_.estimate.noise_shares.minCoeff();
      sizes.push_back(
          integrate::weight_count(fit_.prior.spectra[field].modes_that_matter(points_, noise, limits_[field])));
    }
    fit_.estimate.resize(sizes);
    const std::optional<Vector> residuals =
        flow_.resolve(fit_.estimate, discretisation_share() * fit_.prior.noise, fit_.resolution);
    if (residuals) fit_.residuals = *residuals;
    return residuals.has_value();
  }

  /// Moves each field's share of the noise to what its own rows show, with their geometric mean kept. True if they are
  /// there.
  bool update_shares(const LinearModel& linear, const Posterior& posterior) {
    Vector& shares = fit_.estimate.noise_shares;
    Eigen::ArrayXd counts = Eigen::ArrayXd::Zero(shares.size());
    Eigen::ArrayXd wanted = counts;
    for (Index field = 0; field < std::ssize(linear.fields); ++field) {
      if (linear.fields[field].observations < 10) continue;
      counts[field] = static_cast<double>(linear.fields[field].observations);
      wanted[field] = std::log(shares[field] * std::max(posterior.noise_of(linear.fields[field]), 1e-300));
    }
    // Misfit that the next steps will remove says nothing of the noise.
    if ((counts > 0).count() < 2 || rms(fit_.residuals) > 1.5 * fit_.prior.noise ||
        fit_.prior.noise < negligible_misfit || fit_.iterations > patience)
      return true;
    wanted = wanted.max((counts > 0).select(wanted, -infinity).maxCoeff() - std::log(widest_shares));
    wanted = (counts > 0).select(wanted - (counts * wanted).sum() / counts.sum(), 0);
    const Eigen::ArrayXd moves = wanted - shares.array().log();
    if ((moves.abs() * counts.sqrt()).maxCoeff() < 1.5) return true;  // within chance
    shares = wanted.exp();
    return false;
  }

  /// A step that fails may come from derivatives that are too coarse.
  bool sharpen_tangents() {
    if (++sharpenings_ > 2) return false;
    fit_.resolution.tangent_step /= 2;
    fit_.resolution.step = std::min(fit_.resolution.step, fit_.resolution.tangent_step / 2);
    return true;
  }

  [[nodiscard]] double cost(const Estimate& estimate, const Vector& residuals) const {
    return residuals.squaredNorm() / square(fit_.prior.noise) +
           estimate.weights.cwiseQuotient(fit_.prior.deviations(estimate.sizes)).squaredNorm() +
           (known_.root * (estimate.lambda - known_.mean)).squaredNorm();
  }

  [[nodiscard]] Vector bounded(Vector lambda) const {
    for (Index p = 0; p < lambda.size(); ++p) lambda[p] = setting_.bounded(p, lambda[p]);
    return lambda;
  }

  [[nodiscard]] std::vector<bool> at_bounds(const Vector& step) const {
    std::vector<bool> held;
    for (Index p = 0; p < step.size(); ++p) {
      const Interval& bounds = setting_.bounds[static_cast<std::size_t>(p)];
      held.push_back(fit_.estimate.lambda[p] == (step[p] < 0 ? bounds.low : bounds.high));
    }
    return held;
  }

  /// Steps with ever more damping, and then ever shorter, until the cost falls. Returns by how much it did.
  double descend(const LinearModel& linear, const Knowledge& relative, const std::vector<bool>& held,
                 const Posterior& undamped) {
    const double present = cost(fit_.estimate, fit_.residuals);
    const double promised = present - undamped.least_cost();
    const double earlier_damping = std::exchange(damping_, damping_ > 10 ? damping_ / 100 : 0);
    for (int attempt = 0; attempt < 12; ++attempt, damping_ = std::max(10 * damping_, 1.0)) {
      const Posterior target =
          damping_ > 0 ? Posterior(linear, fit_.prior, relative, {damping_, fit_.estimate.weights, held}) : undamped;
      const double share = std::ldexp(1.0, -std::max(0, attempt - 3));
      Estimate trial = fit_.estimate;
      trial.weights += share * (target.weights() - trial.weights);
      trial.lambda = bounded(trial.lambda + share * target.coefficient_step());
      std::optional<Vector> residuals = flow_.residuals(trial, fit_.resolution);
      const auto achieved = [&] { return residuals ? present - cost(trial, *residuals) : -infinity; };
      // Early attempts must deliver a fair part of the promise, or a better one may follow.
      const double enough = attempt < 4 && promised > 2 ? 0.1 * promised / (1 + attempt * attempt) : 0;
      // In a narrow curved valley a good step lands on the wall, and the next one is back on the floor, far ahead.
      for (int further = 0;
           further < 2 && attempt == 0 && promised > 10 && residuals && achieved() <= enough && rms(*residuals) < 0.05;
           ++further) {
        const LinearModel there = flow_.linearise(trial, *residuals, fit_.resolution);
        const Posterior next(there, fit_.prior, {known_.mean - trial.lambda, known_.root},
                             {std::max(damping_, 10.0), trial.weights, held});
        trial.weights = next.weights();
        trial.lambda = bounded(trial.lambda + next.coefficient_step());
        residuals = flow_.residuals(trial, fit_.resolution);
      }
      const double gain = achieved();
      if (!(gain > enough)) continue;
      fit_.estimate = trial;
      fit_.residuals = *residuals;
      if (attempt > 3) damping_ = std::min(damping_, 100 * std::max(earlier_damping, 1.0));
      return gain;
    }
    damping_ = earlier_damping;
    return 0;
  }

  const FlowSetting& setting_;
  Flow flow_;
  const Knowledge& known_;
  WindowFit fit_;
  Index points_ = 0;
  std::vector<std::size_t> limits_;  // of each series' modes
  double damping_ = 0;
  int sharpenings_ = 0;
};

}  // namespace

WindowFit fit_window(const FlowSetting& setting, Snapshots window, const Knowledge& known, WindowFit start,
                     const Report& report) {
  return WindowFitter(setting, window, known, std::move(start)).run(report);
}

Vector marginal_estimate(const FlowSetting& setting, Snapshots window, const Knowledge& known, const WindowFit& fit) {
  // The shift, in standard errors, is about the noise times the root of the number of weights, and less for long
  // windows.
  const bool matters =
      fit.prior.noise * std::sqrt(static_cast<double>(fit.estimate.weights.size())) > 0.01 && window.size() < 20;
  return matters ? WindowFitter(setting, window, known, fit).marginal_lambda() : fit.estimate.lambda;
}

}  // namespace backsolve::physics
