#pragma once

#include <backsolve/restore/deconvolve.hpp>
#include <backsolve/restore/posterior.hpp>

namespace backsolve::restore {

/// The posterior mean and standard deviation of f.
class BayesEstimator final : public Estimator {
 public:
  /// Fails on options that do not go together.
  explicit BayesEstimator(const BayesOptions& options);

  [[nodiscard]] ItemJob for_pictures(const Pictures& pictures) const override;
  [[nodiscard]] ItemJob for_matrix(const Array& matrix) const override;
  [[nodiscard]] ItemJob for_sound(const std::shared_ptr<const SoundMaps>& maps) const override;

 private:
  BayesOptions options_;
};

}  // namespace backsolve::restore
