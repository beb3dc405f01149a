#pragma once

#include <backsolve/physics/stage_model.hpp>
#include <backsolve/physics/uncertain_state.hpp>

namespace backsolve::physics {

/// M. Raissi's numerical Gaussian process. The state is artificial data at fixed points, with a covariance. A step
/// conditions the stages' processes on that data and on the walls, and predicts the next at the same points.
class NumericalProcess {
 public:
  /// Moves the state to `points` points an axis, or to the usual number if that is 0. An empty `kernel` is the usual
  /// one.
  NumericalProcess(const StepSetting& setting, const Tableau& tableau, const std::string& kernel, std::size_t points,
                   UncertainState& state);

  void step(UncertainState& state, double length);

  [[nodiscard]] const std::string& kernel() const { return kernel_.kernel; }

 private:
  [[nodiscard]] gp::Data data_of(const Matrix& points, const Vector& values) const;

  const StepSetting& setting_;
  gp::SearchOptions kernel_;
  StageModel stages_;
  bool is_lagged_;
  StageModel::About about_;
  std::size_t steps_ = 0;
};

}  // namespace backsolve::physics
