#pragma once

#include <backsolve/integrate/periodic_box.hpp>
#include <backsolve/numeric/matrix.hpp>

namespace backsolve::physics {

/// A stationary Gaussian process on a periodic box, and the noise on it, for data of unit spread. The variance of the
/// weights of mode k has the logarithm
///
///     level − decay · ((k / pivot)^shape − 1) / shape
///
/// Shape 2 is the squared-exponential kernel, and 1 suits the analytic solutions of most equations.
struct SpectralPrior {
  double pivot = 1;
  double level = 0;
  double decay = 1;
  double shape = 2;
  double noise = 0.1;

  /// Unit variance, with the squared-exponential length that is 1 / `bandwidth` of a mode's wavelength over 2π.
  static SpectralPrior squared_exponential(double bandwidth, double noise);

  [[nodiscard]] double log_variance(std::size_t mode) const;
  /// Of the first weights: the mean, then a cosine and a sine per mode.
  [[nodiscard]] Vector deviations(Eigen::Index weights) const;
  /// The modes, up to `most`, that `points` observations could tell from zero.
  [[nodiscard]] std::size_t modes_that_matter(std::size_t points, std::size_t most) const;
};

/// What is known of λ: ‖root · (λ − mean)‖² is minus twice its log density. A root of zero is no knowledge.
struct Knowledge {
  Vector mean;
  Matrix root;
};

/// Observations y = W a + C δλ + noise, reduced to the triangular factor of [W C y].
struct LinearModel {
  LinearModel(Eigen::Index weight_count, Eigen::Index coefficient_count)
      : weights(weight_count),
        coefficients(coefficient_count),
        factor(Matrix::Zero(weights + coefficients + 1, weights + coefficients + 1)) {}

  /// Destroys `rows`.
  void absorb(Eigen::Ref<Matrix> rows);

  Eigen::Index weights;
  Eigen::Index coefficients;
  Matrix factor;
  std::size_t observations = 0;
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

  /// The change of (weights, λ) along the posterior's ridge that moves λ by one standard error, in the p-th of its
  /// independent directions.
  [[nodiscard]] std::pair<Vector, Vector> ridge_step(Eigen::Index p) const;
  /// Minus the log volume that integrating out the weights leaves.
  [[nodiscard]] double log_weight_precision() const {
    return factor_.diagonal().head(weights_).array().abs().log().sum();
  }

  /// A step of Fisher scoring towards the prior of greatest evidence, in (level, decay, shape, log noise²), and the
  /// gain that it promises. The noise is held at `least_noise`.
  [[nodiscard]] std::pair<Eigen::Vector4d, double> scoring_step(double least_noise) const;

 private:
  SpectralPrior prior_;
  Eigen::Index all_weights_;
  Eigen::Index weights_;  // those that matter under this prior
  Eigen::Index coefficients_;
  double freedom_;
  Vector deviations_;
  Matrix factor_;
  Vector solution_;
  double log_evidence_;
};

/// Raises the evidence over the prior's four parameters, in at most `steps` steps. Returns the last posterior.
Posterior fit_prior(const LinearModel& model, const Knowledge& known, double least_noise, int steps,
                    SpectralPrior& prior);

}  // namespace backsolve::physics
