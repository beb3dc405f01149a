#pragma once

#include <backsolve/learned/covariances.hpp>
#include <backsolve/restore/deconvolve.hpp>

namespace backsolve::learned {

/// The Gaussian posterior under the mean and the covariances of a network that was trained without truth.
///
/// Those are the covariances of estimates and of their residuals, which lack all that the data could not resolve. That
/// part, the posterior covariance of the training, is added to both: one step of expectation maximisation.
class LearnedPrior final : public restore::Estimator {
 public:
  explicit LearnedPrior(Dataset model);

  /// The operator is the training's, unless the options or the input name another.
  [[nodiscard]] Dataset deconvolve(const Dataset& input, restore::OperatorOptions options, Report& report) const;

  [[nodiscard]] restore::ItemJob for_pictures(const restore::Pictures& pictures) const override;
  [[nodiscard]] restore::ItemJob for_matrix(const Array& matrix) const override;

 private:
  Dataset file_;
  Problem problem_;
  Vector mean_;
};

}  // namespace backsolve::learned
