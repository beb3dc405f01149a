#pragma once

#include <backsolve/integrate/discretisation.hpp>
#include <backsolve/physics/plain_fit.hpp>

#include <numeric>

namespace backsolve::physics {

/// What all fits to one record share.
struct FlowSetting {
  const integrate::Evolution& evolution;
  const integrate::Region& region;
  std::vector<Scale> scales;   ///< Of every field, observed or not.
  integrate::PeriodicBox box;  ///< Of the series that the first state is.
  bool on_mesh = false;        ///< Otherwise the equation is solved on that box.
  std::vector<Interval> bounds = {};
  /// The walls whose values are unknown. They are the last inputs.
  std::vector<integrate::Wall> open_walls = {};

  [[nodiscard]] double bounded(Index coefficient, double value) const {
    return std::clamp(value, bounds[coefficient].low, bounds[coefficient].high);
  }
  [[nodiscard]] std::size_t components() const { return evolution.components.size(); }
  [[nodiscard]] bool has_hidden_field() const {
    for (std::size_t c = 0; c < components(); ++c) {
      if (scales[c].points == 0 && evolution.components[c].axes().empty()) return true;
    }
    return false;
  }
  /// Finite differences do not reach the accuracy of Fourier modes at a fair price.
  [[nodiscard]] double noise_floor() const { return on_mesh && evolution.dimensions > 0 ? 1e-5 : least_noise; }
};

/// Each component at a window's first time as a series in x, each input as a series in t, and λ. A field's weights are
/// in units of its spread about its mean.
struct Estimate {
  Sizes sizes;
  Vector weights;
  Vector lambda;
  Vector noise_shares;  ///< Each field's noise, beside the common one.

  [[nodiscard]] Index first(std::size_t field) const {
    return std::reduce(sizes.begin(), sizes.begin() + static_cast<std::ptrdiff_t>(field), Index{0});
  }
  [[nodiscard]] auto series(std::size_t field) const { return weights.segment(first(field), sizes[field]); }
  /// Cuts each series short, or pads it with zeros.
  void resize(const Sizes& new_sizes);
};

struct Resolution {
  std::size_t size = 16;           ///< Modes or nodes.
  double step = infinity;          ///< The longest time step for the state,
  double tangent_step = infinity;  ///< and for its derivatives, which need far less accuracy.
};

/// The box of the inputs' series in a window.
integrate::PeriodicBox time_box(Snapshots window);

/// Integrates the equation from an estimate through consecutive snapshots.
class Flow {
 public:
  Flow(const FlowSetting& setting, Snapshots window)
      : setting_(setting), window_(window), time_box_(time_box(window)) {}

  /// Observed minus predicted, weighted, in units of each field's spread and noise share. Nothing if the solution
  /// overflows.
  std::optional<Vector> residuals(const Estimate& estimate, const Resolution& resolution);

  /// The observations as linear in the weights and in δλ, near an estimate that has these residuals.
  LinearModel linearise(const Estimate& estimate, const Vector& residuals, const Resolution& resolution);

  /// Visits the values at the places of other snapshots, which begin no earlier than the window, and on request their
  /// slopes by the weights and λ. False if the solution overflows.
  using Visit = std::function<void(const Snapshot&, const Readings&, const Vector& values, Matrix& slopes)>;
  bool predict(const Estimate& estimate, const Resolution& resolution, Snapshots wanted, bool with_slopes,
               const Visit& visit);

  /// Refines until more steps or a finer space change the residuals by under `tolerance` (root mean square), and
  /// returns them. Nothing if the finest resolution does not get there.
  std::optional<Vector> resolve(const Estimate& estimate, double tolerance, Resolution& resolution);

  /// The root mean square difference of the last snapshot from the initial state, beside the spread.
  [[nodiscard]] double change(const Estimate& estimate) const;

  /// The length 1/k of the longest wave that the window changes by a radian or a factor of e, beside the mean.
  double reach(const Estimate& estimate);

  /// Whether waves that the state holds grow the faster the shorter they are, by a factor that matters.
  bool is_ill_posed(const Estimate& estimate);

  /// The most that a change of one weight grew in the last linearisation.
  [[nodiscard]] double amplification() const { return amplification_; }

 private:
  integrate::Discretisation& space(std::size_t size, const Estimate& estimate);
  [[nodiscard]] Vector initial_state(integrate::Discretisation& space, const Estimate& estimate) const;
  [[nodiscard]] Matrix initial_tangents(integrate::Discretisation& space, const Estimate& estimate) const;
  [[nodiscard]] Vector inputs(const Estimate& estimate, double time) const;
  [[nodiscard]] Matrix input_slopes(const Estimate& estimate, double time) const;
  [[nodiscard]] std::size_t least_size(const Estimate& estimate) const;
  [[nodiscard]] std::size_t efficient(std::size_t size) const;
  [[nodiscard]] Vector weights_of(const Readings& readings, const Estimate& estimate) const;

  const FlowSetting& setting_;
  Snapshots window_;
  integrate::PeriodicBox time_box_;
  std::map<std::size_t, std::unique_ptr<integrate::Discretisation>> spaces_;
  double amplification_ = 1;
};

}  // namespace backsolve::physics
