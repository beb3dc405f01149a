#pragma once

#include <backsolve/physics/step.hpp>
#include <backsolve/physics/uncertain_state.hpp>

namespace backsolve::physics {

/// The last state of a run, as a stage of its result's model. It has axes of its own, so it survives any cut of the
/// fields.
struct StoredState {
  std::string problem;
  StepScheme scheme;
  double step;
  std::vector<Interval> ranges;  ///< Of the axes in space.

  /// Nothing if the dataset holds no state.
  static std::optional<StoredState> of(const Dataset& dataset);
  [[nodiscard]] Stage stage(const UncertainState& state) const;
  /// Fails unless the setting has the same fields on the same region.
  [[nodiscard]] UncertainState state(const Dataset& dataset, const StepSetting& setting) const;
};

}  // namespace backsolve::physics
