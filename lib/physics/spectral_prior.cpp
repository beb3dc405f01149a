#include <backsolve/physics/spectral_prior.hpp>

#include <numeric>

namespace backsolve::physics {
namespace {

using numeric::view;

constexpr double mean_deviation = 10;
constexpr double least_shape = 0.5;
constexpr double most_shape = 2;

std::size_t mode_of(Index weight) { return static_cast<std::size_t>(weight + 1) / 2; }

/// The derivatives of a mode's log variance by level, decay and shape.
Eigen::Vector3d sensitivities(const Spectrum& prior, std::size_t mode) {
  if (mode == 0) return Eigen::Vector3d::Zero();
  const double log_ratio = std::log(static_cast<double>(mode) / prior.pivot);
  const double power = std::exp(prior.shape * log_ratio);
  const double bend = (power - 1) / prior.shape;
  return {1, -bend, -prior.decay * (power * log_ratio - bend) / prior.shape};
}

SpectralPrior moved(SpectralPrior prior, const Vector& step, double least_noise) {
  for (Index first = 0; Spectrum & spectrum : prior.spectra) {
    spectrum.level += step[first];
    spectrum.decay = std::max(spectrum.decay + step[first + 1], spectrum.decay / 4);
    spectrum.shape = std::clamp(spectrum.shape + step[first + 2], least_shape, most_shape);
    first += 3;
  }
  // Scoring finds a variance, not its logarithm, in one step.
  prior.noise = std::max(prior.noise * std::sqrt(std::max(1 + step[step.size() - 1], 0.01)), least_noise);
  return prior;
}

Index total(const Sizes& sizes) { return std::reduce(sizes.begin(), sizes.end()); }

/// The last series may lose its end, which keeps the leading block of a factor.
Sizes sizes_that_matter(const LinearModel& model, const SpectralPrior& prior) {
  Sizes sizes = model.sizes;
  sizes.back() = integrate::weight_count(prior.spectra.back().modes_that_matter(
      100 * model.observations * (model.fields.empty() ? 1 : 10'000), prior.noise, mode_of(sizes.back() - 1) + 1));
  return sizes;
}

}  // namespace

Spectrum Spectrum::squared_exponential(double bandwidth) {
  constexpr double pivot_in_bandwidths = 2;
  const double decay = square(pivot_in_bandwidths);
  return {pivot_in_bandwidths * bandwidth, std::log(std::sqrt(2 / pi) / bandwidth) - decay / 2, decay, 2};
}

double Spectrum::log_variance(std::size_t mode) const {
  if (mode == 0) return 2 * std::log(mean_deviation);
  return level - decay * (std::pow(static_cast<double>(mode) / pivot, shape) - 1) / shape;
}

std::size_t Spectrum::modes_that_matter(Index points, double noise, std::size_t most) const {
  const double negligible = std::log(0.01 * square(noise) / static_cast<double>(points));
  std::size_t modes = 4;
  while (modes < most && log_variance(modes) > negligible) ++modes;
  return std::min(modes, most);
}

Vector SpectralPrior::deviations(const Sizes& sizes) const {
  Vector all(total(sizes));
  for (Index series = 0, w = 0; series < std::ssize(sizes); ++series) {
    for (Index i = 0; i < sizes[series]; ++i)
      all[w++] = std::exp(std::clamp(spectra[series].log_variance(mode_of(i)) / 2, -100.0, 7.0));
  }
  return all;
}

Vector standard_errors(const Matrix& root) {
  return root.triangularView<Eigen::Upper>().solve(Matrix::Identity(root.rows(), root.cols())).rowwise().stableNorm();
}

LinearModel::LinearModel(Sizes weight_counts, Index coefficient_count)
    : sizes(std::move(weight_counts)),
      weights(total(sizes)),
      coefficients(coefficient_count),
      factor(Matrix::Zero(weights + coefficients + 1, weights + coefficients + 1)) {}

void LinearModel::absorb(Eigen::Ref<Matrix> rows) {
  numeric::absorb_rows(view(factor), view(rows));
  observations += rows.rows();
}

Posterior::Posterior(const LinearModel& model, const SpectralPrior& prior, const Knowledge& known,
                     const Restraint& restraint)
    : prior_(prior),
      sizes_(sizes_that_matter(model, prior)),
      all_weights_(model.weights),
      weights_(total(sizes_)),
      coefficients_(model.coefficients),
      freedom_(static_cast<double>(model.observations - coefficients_)),
      deviations_(prior.deviations(sizes_)) {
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

Vector Posterior::variances(const Matrix& rows) const {
  const Index size = weights_ + coefficients_;
  Matrix whitened(rows.rows(), size);
  whitened << rows.leftCols(weights_) * deviations_.asDiagonal(), rows.middleCols(all_weights_, coefficients_);
  numeric::solve(numeric::Triangle::lower, view(factor_.topLeftCorner(size, size)).transposed(),
                 view(whitened).transposed());
  return whitened.rowwise().squaredNorm();
}

double Posterior::used_by(const LinearModel& part) const { return variances(part.factor).sum() / square(prior_.noise); }

double Posterior::noise_of(const LinearModel& part) const {
  Vector unknowns(part.factor.cols());
  unknowns << weights(), coefficient_step(), -1;
  return (part.factor * unknowns).norm() /
         std::sqrt(std::max(1.0, static_cast<double>(part.observations) - used_by(part)));
}

std::pair<Vector, Vector> Posterior::ridge_step(Index p) const {
  const Index size = weights_ + coefficients_;
  const Vector step =
      factor_.topLeftCorner(size, size).triangularView<Eigen::Upper>().solve(Vector::Unit(size, weights_ + p));
  Vector all = Vector::Zero(all_weights_);
  all.head(weights_) = step.head(weights_).cwiseProduct(deviations_);
  return {all, step.tail(coefficients_)};
}

std::pair<Vector, double> Posterior::scoring_step(double least_noise) const {
  // With B = I − the whitened weights' covariance, the evidence has the slope (a_i² − B_ii) / 2 in the log variance of
  // weight i, and the information B_ij² / 2. Scaling all variances and the noise together gives the noise's terms.
  const Index unknowns = factor_.rows() - 1;
  Matrix covariance = factor_.topLeftCorner(unknowns, unknowns);
  if (!numeric::invert_from_factor(view(covariance))) return {{}, 0};
  Matrix known = -covariance.topLeftCorner(weights_, weights_).selfadjointView<Eigen::Upper>().toDenseMatrix();
  known.diagonal().array() += 1;
  const Vector determined = known.diagonal();
  const Vector slopes = (solution_.head(weights_).cwiseAbs2() - determined) / 2;
  const Index noise = 3 * std::ssize(sizes_);
  Matrix directions = Matrix::Zero(weights_, noise + 1);
  Vector damping = Vector::Constant(noise + 1, 0.05);  // of steps that the data does not guide
  directions.col(noise).setConstant(-1);
  for (Index series = 0, w = 0; series < std::ssize(sizes_); ++series) {
    for (Index i = 0; i < sizes_[series]; ++i)
      directions.block<1, 3>(w++, 3 * series) = sensitivities(prior_.spectra[series], mode_of(i));
    damping.segment<2>(3 * series + 1) << 0.5 / square(prior_.spectra[series].decay), 2;
  }
  Vector gradient = directions.transpose() * slopes;
  gradient[noise] += (least_cost() - freedom_) / 2;
  known = known.cwiseAbs2();
  Matrix information =
      numeric::product(view(directions).transposed(), view(numeric::product(view(known), view(directions)))) / 2;
  const Vector shared = directions.transpose() * determined / 2;
  information.row(noise) += shared;
  information.col(noise) += shared;
  information(noise, noise) = std::max(information(noise, noise) + freedom_ / 2, 0.0);
  information.diagonal() += damping;

  Vector step;
  for (int round = 0; round < 3; ++round) {
    Matrix factor = information;
    if (!numeric::cholesky(view(factor))) return {{}, 0};
    step = gradient;
    numeric::solve_from_factor(view(factor), view(step));
    for (Index shape = 2; const Spectrum& spectrum : prior_.spectra) {
      if (step[shape] < 0 ? spectrum.shape <= least_shape : spectrum.shape >= most_shape)
        information(shape, shape) = 1e30;
      shape += 3;
    }
    if (prior_.noise <= least_noise && step[noise] < 0) information(noise, noise) = 1e30;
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
    for (Index first = 0; first + 1 < step.size(); first += 3) {
      const double excess = std::max({1.0, std::abs(step[first]) / 3, std::abs(step[first + 2]) / 0.5});
      step.segment(first, prior.spectra.size() == 1 ? 4 : 3) /= excess;
    }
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
