#pragma once

#include <backsolve/restore/deconvolve.hpp>
#include <backsolve/restore/method.hpp>

namespace backsolve::restore {

/// Minimises ‖g − H f‖² + λ R(f).
class ProximalEstimator final : public Estimator {
 public:
  explicit ProximalEstimator(const Method& method) : method_(method) {}

  [[nodiscard]] ItemJob for_pictures(const Pictures& pictures) const override;
  [[nodiscard]] ItemJob for_matrix(const Array& matrix) const override;
  [[nodiscard]] ItemJob for_sound(const std::shared_ptr<const SoundMaps>& maps) const override;

 private:
  Method method_;
};

}  // namespace backsolve::restore
