#include <backsolve/integrate/tangents.hpp>
#include <backsolve/numeric/dense.hpp>
#include <backsolve/physics/spectral_prior.hpp>

#include <Eigen/Cholesky>

namespace backsolve::physics {
namespace {

using numeric::view;

constexpr double mean_deviation = 10;
constexpr double least_shape = 0.5;
constexpr double most_shape = 2;

std::size_t mode_of(Index weight) { return static_cast<std::size_t>(weight + 1) / 2; }

/// The derivatives of a mode's log variance by level, decay and shape.
Eigen::Vector3d sensitivities(const SpectralPrior& prior, std::size_t mode) {
  if (mode == 0) return Eigen::Vector3d::Zero();
  const double log_ratio = std::log(static_cast<double>(mode) / prior.pivot);
  const double power = std::exp(prior.shape * log_ratio);
  const double bend = (power - 1) / prior.shape;
  return {1, -bend, -prior.decay * (power * log_ratio - bend) / prior.shape};
}

SpectralPrior moved(SpectralPrior prior, const Eigen::Vector4d& step, double least_noise) {
  prior.level += step[0];
  prior.decay = std::max(prior.decay + step[1], prior.decay / 4);
  prior.shape = std::clamp(prior.shape + step[2], least_shape, most_shape);
  // Scoring finds a variance, not its logarithm, in one step.
  prior.noise = std::max(prior.noise * std::sqrt(std::max(1 + step[3], 0.01)), least_noise);
  return prior;
}

}  // namespace

SpectralPrior SpectralPrior::squared_exponential(double bandwidth, double noise) {
  constexpr double pivot_in_bandwidths = 2;
  const double decay = square(pivot_in_bandwidths);
  return {pivot_in_bandwidths * bandwidth, std::log(std::sqrt(2 / pi) / bandwidth) - decay / 2, decay, 2, noise};
}

double SpectralPrior::log_variance(std::size_t mode) const {
  if (mode == 0) return 2 * std::log(mean_deviation);
  return level - decay * (std::pow(static_cast<double>(mode) / pivot, shape) - 1) / shape;
}

Vector SpectralPrior::deviations(Index weights) const {
  return Vector::NullaryExpr(weights,
                             [&](Index i) { return std::exp(std::clamp(log_variance(mode_of(i)) / 2, -100.0, 7.0)); });
}

std::size_t SpectralPrior::modes_that_matter(std::size_t points, std::size_t most) const {
  const double negligible = std::log(0.01 * square(noise) / static_cast<double>(points));
  std::size_t modes = 4;
  while (modes < most && log_variance(modes) > negligible) ++modes;
  return std::min(modes, most);
}

void LinearModel::absorb(Eigen::Ref<Matrix> rows) { numeric::absorb_rows(view(factor), view(rows)); }

Posterior::Posterior(const LinearModel& model, const SpectralPrior& prior, const Knowledge& known,
                     const Restraint& restraint)
    : prior_(prior),
      all_weights_(model.weights),
      weights_(static_cast<Index>(
          integrate::weight_count(prior.modes_that_matter(100 * model.observations, mode_of(model.weights - 1) + 1)))),
      coefficients_(model.coefficients),
      freedom_(static_cast<double>(model.observations) - static_cast<double>(coefficients_)),
      deviations_(prior.deviations(weights_)) {
  // Weights are in order of wavenumber, so leaving out the last ones keeps the factor's leading block.
  const Index rest = coefficients_ + 1;
  const Index size = weights_ + rest;
  factor_ = Matrix::Zero(size, size);
  factor_.topLeftCorner(weights_, weights_) =
      model.factor.topLeftCorner(weights_, weights_) * (deviations_ / prior.noise).asDiagonal();
  factor_.topRightCorner(weights_, rest) = model.factor.topRightCorner(weights_, rest) / prior.noise;
  Matrix below = model.factor.bottomRightCorner(model.factor.rows() - weights_, rest) / prior.noise;
  numeric::absorb_rows(view(factor_.bottomRightCorner(rest, rest)), view(below));

  Matrix priors = Matrix::Identity(size, size);
  priors(size - 1, size - 1) = 0;
  priors.block(weights_, weights_, coefficients_, coefficients_) = known.root;
  priors.col(size - 1).segment(weights_, coefficients_) = known.root * known.mean;
  if (restraint.damping > 0) {
    const double stiffness = std::sqrt(1 + restraint.damping);
    priors.diagonal().head(weights_).setConstant(stiffness);
    priors.col(size - 1).head(weights_) =
        restraint.damping / stiffness * restraint.around.head(weights_).cwiseQuotient(deviations_);
  }
  Matrix ridge = Matrix::Zero(coefficients_, rest);
  for (Index p = 0; p < coefficients_; ++p) {
    // So slight that it matters only where the data says nothing, and there it keeps the step finite.
    const double norm = std::max(factor_.col(weights_ + p).norm(), 1e-100);
    ridge(p, p) = norm * (!restraint.held.empty() && restraint.held[static_cast<std::size_t>(p)] ? 1e8 : 1e-10);
  }
  numeric::absorb_rows(view(factor_), view(priors), static_cast<std::size_t>(size));
  numeric::absorb_rows(view(factor_.bottomRightCorner(rest, rest)), view(ridge));

  solution_ = factor_.topLeftCorner(size - 1, size - 1)
                  .triangularView<Eigen::Upper>()
                  .solve(factor_.col(size - 1).head(size - 1));
  log_evidence_ = -static_cast<double>(model.observations) * std::log(prior.noise) -
                  factor_.diagonal().head(size - 1).array().abs().log().sum() - least_cost() / 2;
}

double Posterior::least_cost() const { return square(factor_(factor_.rows() - 1, factor_.cols() - 1)); }

Vector Posterior::weights() const {
  Vector all = Vector::Zero(all_weights_);
  all.head(weights_) = solution_.head(weights_).cwiseProduct(deviations_);
  return all;
}

Matrix Posterior::coefficient_root() const { return factor_.block(weights_, weights_, coefficients_, coefficients_); }

std::pair<Vector, Vector> Posterior::ridge_step(Index p) const {
  const Index size = weights_ + coefficients_;
  const Vector step =
      factor_.topLeftCorner(size, size).triangularView<Eigen::Upper>().solve(Vector::Unit(size, weights_ + p));
  Vector all = Vector::Zero(all_weights_);
  all.head(weights_) = step.head(weights_).cwiseProduct(deviations_);
  return {all, step.tail(coefficients_)};
}

std::pair<Eigen::Vector4d, double> Posterior::scoring_step(double least_noise) const {
  // With B = I − the whitened weights' covariance, the evidence has the slope (a_i² − B_ii) / 2 in the log variance of
  // weight i, and the information B_ij² / 2. Scaling all variances and the noise together gives the noise's terms.
  const Index unknowns = factor_.rows() - 1;
  Matrix covariance = factor_.topLeftCorner(unknowns, unknowns);
  if (!numeric::invert_from_factor(view(covariance))) return {Eigen::Vector4d::Zero(), 0};
  Matrix known = -covariance.topLeftCorner(weights_, weights_).selfadjointView<Eigen::Upper>().toDenseMatrix();
  known.diagonal().array() += 1;
  const Vector determined = known.diagonal();
  const Vector slopes = (solution_.head(weights_).cwiseAbs2() - determined) / 2;
  Eigen::Matrix<double, Eigen::Dynamic, 4> directions(weights_, 4);
  for (Index i = 0; i < weights_; ++i) directions.row(i) << sensitivities(prior_, mode_of(i)).transpose(), -1;
  Eigen::Vector4d gradient = directions.transpose() * slopes;
  gradient[3] += (least_cost() - freedom_) / 2;
  Eigen::Matrix4d information =
      directions.transpose().lazyProduct(known.cwiseAbs2().lazyProduct(directions).eval()) / 2;
  const Eigen::Vector4d shared = directions.transpose() * determined / 2;
  information.row(3) += shared;
  information.col(3) += shared;
  information(3, 3) = std::max(information(3, 3) + freedom_ / 2, 0.0);
  information.diagonal() +=
      Eigen::Vector4d(0.05, 0.5 / square(prior_.decay), 2, 0.05);  // damps steps that the data does not guide

  Eigen::Vector4d step = information.ldlt().solve(gradient);
  for (int round = 0; round < 2; ++round) {
    const bool shape_stuck =
        (prior_.shape <= least_shape && step[2] < 0) || (prior_.shape >= most_shape && step[2] > 0);
    if (shape_stuck) information(2, 2) = 1e30;
    if (prior_.noise <= least_noise && step[3] < 0) information(3, 3) = 1e30;
    step = information.ldlt().solve(gradient);
  }
  return {step, gradient.dot(step) / 2};
}

Posterior fit_prior(const LinearModel& model, const Knowledge& known, double least_noise, int steps,
                    SpectralPrior& prior) {
  prior.noise = std::max(prior.noise, least_noise);
  Posterior best(model, prior, known);
  for (int taken = 0; taken < steps; ++taken) {
    auto [step, gain] = best.scoring_step(least_noise);
    if (!(gain > 0.1)) break;
    step /= std::max({1.0, std::abs(step[0]) / 3, std::abs(step[2]) / 0.5});
    bool improved = false;
    for (int halving = 0; halving < 5 && !improved; ++halving, step /= 3) {
      const SpectralPrior trial = moved(prior, step, least_noise);
      Posterior posterior(model, trial, known);
      improved = posterior.log_evidence() > best.log_evidence();
      if (!improved) continue;
      best = std::move(posterior);
      prior = trial;
    }
    if (!improved) break;
  }
  return best;
}

}  // namespace backsolve::physics
