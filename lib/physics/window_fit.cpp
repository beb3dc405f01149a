#include <backsolve/integrate/tangents.hpp>
#include <backsolve/physics/window_fit.hpp>

namespace backsolve::physics {
namespace {

using Eigen::Index;

double knob(const char* n, double d) { const char* s = getenv(n); return s ? atof(s) : d; }

constexpr std::size_t most_iterations = 60;

double rms(const Vector& values) { return values.norm() / std::sqrt(static_cast<double>(values.size())); }

class WindowFitter {
 public:
  WindowFitter(const FlowSetting& setting, std::span<const Snapshot> window, const Knowledge& known, WindowFit start)
      : setting_(setting), flow_(setting, window), known_(known), fit_(std::move(start)) {
    for (const Snapshot& snapshot : window) points_ += snapshot.x.size();
    limit_ = mode_limit(std::min(points_ / 2, 4 * window[0].x.size() + 40), setting.box);
  }

  WindowFit run(const Report& report) {
    fit_.converged = false;
    if (!resolve()) return fit_;
    for (fit_.iterations = 1; fit_.iterations <= most_iterations; ++fit_.iterations) {
      const LinearModel linear = flow_.linearise(fit_.estimate, fit_.residuals, fit_.resolution);
      if (!linear.factor.allFinite()) break;
      // The noise falls no faster than the true misfit, or the steps would trust a linearisation that does not hold.
      const double floor = std::max(least_noise, knob("FALL", 0.1) * rms(fit_.residuals));
      const double old_noise = fit_.prior.noise;
      const Knowledge relative{known_.mean - fit_.estimate.lambda, known_.root};
      Posterior posterior = fit_prior(linear, relative, floor, int(knob("SCORE", 2)), fit_.prior);
      fit_.log_evidence = posterior.log_evidence();
      fit_.root = posterior.coefficient_root();
      fit_.amplification = flow_.amplification();
      if (const std::vector<bool> held = at_bounds(posterior.coefficient_step()); std::ranges::count(held, true) > 0) {
        posterior = Posterior(linear, fit_.prior, relative, held);
      }
      const double promised = cost(fit_.estimate, fit_.residuals) - posterior.least_cost();
      const double movement = (fit_.root * posterior.coefficient_step()).norm();
      const double share = search(posterior);
      report.detail("iteration {}: noise {:.3g}, misfit {:.3g}, step {:.2g} x {:.3g} errors, promised {:.3g}, {} weights, {} modes, steps {:.3g} {:.3g} shape {:.2f} ev {:.1f} l {} {}", fit_.iterations,
                    fit_.prior.noise, rms(fit_.residuals), share, movement, promised, fit_.estimate.weights.size(), fit_.resolution.modes, fit_.resolution.step, fit_.resolution.tangent_step, fit_.prior.shape, fit_.log_evidence, fit_.estimate.lambda[0], fit_.estimate.lambda.tail(1)[0]);

      const bool noise_settled = std::abs(std::log(fit_.prior.noise / old_noise)) < 0.1 && (fit_.prior.noise > floor || floor == least_noise);
      const bool arrived = movement < 0.2 && promised < 2;
      if (share == 0 && !arrived && !sharpen_tangents()) {
        fit_.converged = movement < 1;  // as near as the discretisation allows
        break;
      }
      const Resolution before = fit_.resolution;
      if (!resolve()) break;
      fit_.converged = arrived && noise_settled && before.step == fit_.resolution.step && before.modes == fit_.resolution.modes;
      if (fit_.converged) break;
    }
    return fit_;
  }

 private:
  /// Gives the state the weights that its prior needs, and the flow a resolution whose error is far below the noise.
  bool resolve() {
    const auto count = static_cast<Index>(integrate::weight_count(fit_.prior.modes_that_matter(points_, limit_)));
    fit_.estimate.weights.conservativeResizeLike(Vector::Zero(count));
    const double share = std::max(0.3 / std::sqrt(static_cast<double>(points_)), 0.02);
    const std::optional<Vector> residuals = flow_.resolve(fit_.estimate, share * fit_.prior.noise, fit_.resolution);
    if (residuals) fit_.residuals = *residuals;
    return residuals.has_value();
  }

  /// A step that fails may come from derivatives that are too coarse.
  bool sharpen_tangents() {
    if (++sharpenings_ > 3) return false;
    fit_.resolution.tangent_step /= 2;
    fit_.resolution.step = std::min(fit_.resolution.step, fit_.resolution.tangent_step / 2);
    return true;
  }

  [[nodiscard]] double cost(const Estimate& estimate, const Vector& residuals) const {
    return residuals.squaredNorm() / square(fit_.prior.noise) +
           estimate.weights.cwiseQuotient(fit_.prior.deviations(estimate.weights.size())).squaredNorm() +
           (known_.root * (estimate.lambda - known_.mean)).squaredNorm();
  }

  [[nodiscard]] std::vector<bool> at_bounds(const Vector& step) const {
    std::vector<bool> held;
    for (Index p = 0; p < step.size(); ++p) {
      const Interval& bounds = setting_.bounds[static_cast<std::size_t>(p)];
      held.push_back(fit_.estimate.lambda[p] == (step[p] < 0 ? bounds.low : bounds.high));
    }
    return held;
  }

  /// Takes the longest share of the step, halving, that lowers the cost; returns 0 if none does.
  double search(const Posterior& posterior) {
    const double present = cost(fit_.estimate, fit_.residuals);
    const Vector weight_step = posterior.weights() - fit_.estimate.weights;
    for (int halvings = 0; halvings < 12; ++halvings) {
      const double share = std::ldexp(1.0, -halvings);
      Estimate trial{fit_.estimate.weights + share * weight_step, fit_.estimate.lambda + share * posterior.coefficient_step()};
      for (Index p = 0; p < trial.lambda.size(); ++p) {
        const Interval& bounds = setting_.bounds[static_cast<std::size_t>(p)];
        trial.lambda[p] = std::clamp(trial.lambda[p], bounds.low, bounds.high);
      }
      const std::optional<Vector> residuals = flow_.residuals(trial, fit_.resolution);
      if (!residuals || !(cost(trial, *residuals) < present)) continue;
      fit_.estimate = trial;
      fit_.residuals = *residuals;
      return share;
    }
    return 0;
  }

  const FlowSetting& setting_;
  Flow flow_;
  const Knowledge& known_;
  WindowFit fit_;
  std::size_t points_ = 0;
  std::size_t limit_ = 0;
  int sharpenings_ = 0;
};

}  // namespace

WindowFit fit_window(const FlowSetting& setting, std::span<const Snapshot> window, const Knowledge& known,
                     WindowFit start, const Report& report) {
  return WindowFitter(setting, window, known, std::move(start)).run(report);
}

Vector standard_errors(const Matrix& root) {
  return root.triangularView<Eigen::Upper>().solve(Matrix::Identity(root.rows(), root.cols())).rowwise().stableNorm();
}

}  // namespace backsolve::physics
