#pragma once

#include <backsolve/integrate/spectral_model.hpp>
#include <backsolve/physics/observer.hpp>

namespace backsolve::physics {

/// What all fits to one record share.
struct FlowSetting {
  const integrate::CompiledEvolution& evolution;
  const Record& record;
  integrate::PeriodicBox box;
  std::vector<Interval> bounds;

  [[nodiscard]] double bounded(Eigen::Index coefficient, double value) const {
    const Interval& allowed = bounds[static_cast<std::size_t>(coefficient)];
    return std::clamp(value, allowed.low, allowed.high);
  }
};

/// The state at a window's first time, as weights in units of the record's spread about its mean, and λ.
struct Estimate {
  Vector weights;
  Vector lambda;
};

struct Resolution {
  std::size_t modes = 16;
  double step = infinity;          ///< The longest time step for the state,
  double tangent_step = infinity;  ///< and for its derivatives, which need far less accuracy.
};

/// Integrates the equation from an estimate through consecutive snapshots.
class Flow {
 public:
  Flow(const FlowSetting& setting, std::span<const Snapshot> window)
      : setting_(setting), window_(window), observer_(setting.box) {}

  /// Observed minus predicted, weighted, in units of the record's spread. Nothing if the solution overflows.
  std::optional<Vector> residuals(const Estimate& estimate, const Resolution& resolution);

  /// The observations as linear in the weights and in δλ, near an estimate that has these residuals.
  LinearModel linearise(const Estimate& estimate, const Vector& residuals, const Resolution& resolution);

  /// Refines until more steps or modes change the residuals by under `tolerance` (root mean square), and returns them.
  /// Nothing if the finest resolution does not get there.
  std::optional<Vector> resolve(const Estimate& estimate, double tolerance, Resolution& resolution);

  /// The root mean square difference of the last snapshot from the initial state, beside the record's spread.
  [[nodiscard]] double change(const Estimate& estimate) const;

  /// The length 1/k of the longest wave that the window changes by a radian or a factor of e, beside the mean.
  double reach(const Estimate& estimate);

  /// Whether waves that the state holds grow the faster the shorter they are, by a factor that matters.
  bool is_ill_posed(const Estimate& estimate);

  /// The most that a change of one weight grew in the last linearisation.
  [[nodiscard]] double amplification() const { return amplification_; }

  [[nodiscard]] integrate::Modes initial_state(const Vector& weights, std::size_t modes) const;

 private:
  integrate::SpectralModel& model(std::size_t modes, const Vector& lambda);
  [[nodiscard]] double longest_interval() const;

  const FlowSetting& setting_;
  std::span<const Snapshot> window_;
  Observer observer_;
  std::map<std::size_t, integrate::SpectralModel> models_;
  double amplification_ = 1;
};

inline std::span<const double> as_span(const Vector& values) {
  return {values.data(), static_cast<std::size_t>(values.size())};
}

}  // namespace backsolve::physics
