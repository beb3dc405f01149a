#include <backsolve/numeric/minimise.hpp>

namespace backsolve::numeric {
namespace {

constexpr double widest_radius = 4;

/// As much of the correction as leaves a quarter of the curvature in every direction.
Matrix corrected(const Matrix& curvature, Matrix correction) {
  for (int attempt = 0; attempt < 4; ++attempt, correction /= 2) {
    Matrix rest = 0.75 * curvature + correction;
    if (cholesky(view(rest))) return curvature + correction;
  }
  return curvature;
}

/// The least damped Newton step that moves no variable by more than `radius`. A variable that would leave its bounds
/// stops at them, and the others are solved for again.
Vector bounded_step(const Minimum& at, const Matrix& hessian, double radius, const MinimiseOptions& options) {
  const Index size = at.x.size();
  for (double damping = 0; damping < 1e300; damping = std::max(1.6 * damping, 0.01)) {
    Vector step = Vector::Zero(size);
    std::vector<Index> free;
    for (Index i = 0; i < size; ++i) {
      if (at.gradient[i] > 0 ? at.x[i] > options.low[i] : at.x[i] < options.high[i]) free.push_back(i);
    }
    for (;;) {
      Matrix factor = hessian(free, free);
      factor.diagonal().array() += damping;
      if (!cholesky(view(factor))) break;
      step(free).setZero();
      Vector move = -(at.gradient + hessian * step)(free);
      solve_from_factor(view(factor), view(move));
      if (!free.empty() && !(move.cwiseAbs().maxCoeff() <= radius)) break;
      step(free) = move;
      const auto stopped = std::erase_if(free, [&](Index i) {
        const double wanted = step[i];
        step[i] = std::clamp(wanted, options.low[i] - at.x[i], options.high[i] - at.x[i]);
        return step[i] != wanted;
      });
      if (stopped > 0) continue;
      if (at.gradient.dot(step) + step.dot(hessian * step) / 2 <= 0) return step;
      break;
    }
  }
  return Vector::Zero(size);
}

bool is_usable(const Expansion& at) {
  return std::isfinite(at.value) && at.gradient.allFinite() && at.curvature.allFinite();
}

}  // namespace

Minimum minimise_by_scoring(const Objective& objective, const Vector& start, const MinimiseOptions& options) {
  const auto within = [&](const Vector& x) -> Vector { return x.cwiseMax(options.low).cwiseMin(options.high); };
  Minimum best{objective(within(start), infinity), within(start), false, 1};
  if (!is_usable(best)) return {{}, best.x, false, 1};
  Matrix correction = Matrix::Zero(start.size(), start.size());
  bool trust_correction = true;
  for (double radius = 1; best.evaluations < options.evaluations; ++best.evaluations) {
    const Matrix hessian = trust_correction ? corrected(best.curvature, correction) : best.curvature;
    const Vector step = bounded_step(best, hessian, radius, options);
    const double linear = best.gradient.dot(step);
    const double expected = -linear - step.dot(hessian * step) / 2;
    const double length = step.size() > 0 ? step.cwiseAbs().maxCoeff() : 0;
    best.converged = !(expected > options.tolerance);
    if (best.converged || best.value - (length < radius / 2 ? 3 : 10) * expected > options.rival) break;

    Expansion trial = objective(within(best.x + step), best.value);
    const double gain = best.value - trial.value;
    if (!(gain > 0) || !is_usable(trial)) {
      // The minimum of the parabola through what is known, within limits.
      radius = length * (std::isfinite(gain) ? std::clamp(linear / (2 * (gain + linear)), 0.15, 0.5) : 0.25);
      continue;
    }
    if (gain < 0.25 * expected) radius = std::max(length / 2, radius / 4);
    if (gain > 0.6 * expected) radius = std::min(widest_radius, std::max(radius, 2 * length));

    const double plain = -linear - step.dot(best.curvature * step) / 2;
    trust_correction = std::abs(plain - step.dot(correction * step) / 2 - gain) <= std::abs(plain - gain);
    // A symmetric update of rank two, in the metric of the curvature, so that it does not depend on the scaling.
    const Vector metric = (best.curvature + trial.curvature) * step / 2;
    const Vector lack = trial.gradient - best.gradient - metric;
    const double held = step.dot(correction * step);
    if (held != 0) correction *= std::min(1.0, std::abs(step.dot(lack) / held));
    const Vector miss = lack - correction * step;
    const Vector direction = metric / metric.dot(step);
    correction += miss * direction.transpose() + direction * (miss - miss.dot(step) * direction).transpose();
    best.x = within(best.x + step);
    static_cast<Expansion&>(best) = std::move(trial);
  }
  return best;
}

}  // namespace backsolve::numeric
