#pragma once

#include <backsolve/integrate/periodic_box.hpp>

namespace backsolve::physics {

/// A stationary Gaussian process on a periodic box, for data of unit spread. Its weights are the mean, then a cosine
/// and a sine per mode, and the variance of those of mode k has the logarithm
///
///     level − decay · ((k / pivot)^shape − 1) / shape
///
/// Shape 2 is the squared-exponential kernel, and 1 suits the analytic solutions of most equations.
struct Spectrum {
  double pivot = 1;
  double level = 0;
  double decay = 1;
  double shape = 2;

  /// Unit variance, with the squared-exponential length that is 1 / `bandwidth` of a mode's wavelength over 2π.
  static Spectrum squared_exponential(double bandwidth);

  [[nodiscard]] double log_variance(std::size_t mode) const;
  /// The modes, up to `most`, that `points` observations with this noise could tell from zero.
  [[nodiscard]] std::size_t modes_that_matter(Index points, double noise, std::size_t most) const;
};

/// How many weights each field's series has. They lie one series after the other.
using Sizes = std::vector<Index>;

/// A series for each field, and the noise.
struct SpectralPrior {
  std::vector<Spectrum> spectra;
  double noise = 0.1;

  [[nodiscard]] Vector deviations(const Sizes& sizes) const;
};

/// What is known of λ: ‖root · (λ − mean)‖² is minus twice its log density. A root of zero is no knowledge.
struct Knowledge {
  Vector mean;
  Matrix root;
};

/// Standard errors from the root of an information matrix.
Vector standard_errors(const Matrix& root);

/// Observations y = W a + C δλ + noise, reduced to the triangular factor of [W C y].
struct LinearModel {
  LinearModel(Sizes weight_counts, Index coefficient_count);

  /// Destroys `rows`.
  void absorb(Eigen::Ref<Matrix> rows);

  Sizes sizes;
  Index weights;
  Index coefficients;
  Matrix factor;
  Index observations = 0;
  std::vector<LinearModel> fields = {};  ///< Where there are several: each one's own rows.
};

/// What holds a step back. Damping pulls the weights towards `around` in the prior's own metric, so it stops first
/// those that the data hardly sees, whose steps are long and far from linear.
struct Restraint {
  double damping = 0;
  Vector around;
  std::vector<bool> held;  ///< Coefficients that stay where they are.
};

/// The posterior of the weights and of δλ, by QR in whitened weights, which needs no jitter at any noise.
class Posterior {
 public:
  /// `known.mean` is relative to the λ of the linearisation.
  Posterior(const LinearModel& model, const SpectralPrior& prior, const Knowledge& known,
            const Restraint& restraint = {});

  [[nodiscard]] double log_evidence() const { return log_evidence_; }
  /// The least value of RSS / noise² + the priors' terms.
  [[nodiscard]] double least_cost() const;
  [[nodiscard]] Vector weights() const;
  [[nodiscard]] Vector coefficient_step() const { return solution_.tail(coefficients_); }
  /// Of δλ, with the weights integrated out.
  [[nodiscard]] Matrix coefficient_root() const;

  /// The variance of each of these combinations of the weights and δλ.
  [[nodiscard]] Vector variances(const Matrix& rows) const;
  /// How many of these rows the fit has used up: the trace of their hat matrix.
  [[nodiscard]] double used_by(const LinearModel& part) const;
  /// The noise that some of the rows show: their misfit, over the number that is left of them.
  [[nodiscard]] double noise_of(const LinearModel& part) const;

  /// The change of (weights, λ) along the posterior's ridge that moves λ by one standard error, in the p-th of its
  /// independent directions.
  [[nodiscard]] std::pair<Vector, Vector> ridge_step(Index p) const;
  /// Minus the log volume that integrating out the weights leaves.
  [[nodiscard]] double log_weight_precision() const {
    return factor_.diagonal().head(weights_).array().abs().log().sum();
  }

  /// A step of Fisher scoring towards the prior of greatest evidence, in each series' (level, decay, shape) and then
  /// log noise², and the gain that it promises. The noise is held at `least_noise`.
  [[nodiscard]] std::pair<Vector, double> scoring_step(double least_noise) const;

 private:
  SpectralPrior prior_;
  Sizes sizes_;  // those that matter under this prior
  Index all_weights_;
  Index weights_;
  Index coefficients_;
  double freedom_;
  Vector deviations_;
  Matrix factor_;
  Vector solution_;
  double log_evidence_;
};

/// Raises the evidence over the prior's parameters, in at most `steps` steps. Returns the last posterior.
Posterior fit_prior(const LinearModel& model, const Knowledge& known, double least_noise, int steps,
                    SpectralPrior& prior);

}  // namespace backsolve::physics
