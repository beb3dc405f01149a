#pragma once

#include <backsolve/numeric/adam.hpp>
#include <backsolve/pinn/collocation.hpp>
#include <backsolve/pinn/data_term.hpp>
#include <backsolve/pinn/options.hpp>

namespace backsolve::pinn {

/// A network that grows by itself stops at this size.
inline constexpr Index most_adapted_weights = 4500;

/// What all stages of a run share.
struct Run {
  const Task& task;
  const TrainOptions& options;
  nn::Budget& budget;
  Report& report;
  std::function<void()> after_round = {};
  std::size_t iterations = 0;

  [[nodiscard]] bool is_out_of_iterations() const { return options.iterations && iterations >= *options.iterations; }
  [[nodiscard]] bool must_stop() const { return budget.is_spent() || is_out_of_iterations(); }
};

/// How a solution does on fresh points. Sums of squares are as the loss weighs them.
struct Assessment {
  std::vector<Misses> groups;
  double freedom = 0;
  double physics = 0;
  double data = 0;
  double cost = infinity;  ///< With the decay of the weights.
  double misfit = 0;       ///< The root of all mean squares, unweighted.
};

/// Trains one window, in rounds: draw fresh points, judge the solution on them, and take some steps on a part of them.
/// The window always holds the best solution so far.
class Trainer {
 public:
  /// Without `with_physics` it fits the data alone. All arguments must outlive it.
  Trainer(Run& run, Window& window, const Solution* previous, bool with_physics = true);

  enum class Outcome : std::uint8_t { converged, stalled, stopped };
  /// Goes on at the networks' present size until the misfit is below the tolerance, or falls too slowly.
  Outcome train(double tolerance, std::size_t most_rounds = 1'000'000);

  /// False if the user has set the size, or the fields' network would have more than `most_weights`.
  bool widen(Index most_weights);
  /// False if the user has set their weight, or it is at its limit.
  bool stress_equations();
  /// False if all the data is in use.
  bool take_more_data();

  [[nodiscard]] const Assessment& best() const { return best_; }
  [[nodiscard]] const DataTerm& data() const { return data_; }
  [[nodiscard]] double correlation() const { return data_.correlation(window_.solution); }
  /// The number of variables that the data has settled, rather than the equations or the decay.
  [[nodiscard]] double freedom() const { return freedom_; }

  /// The loss at the best solution, on fresh points. Its first groups are the measurements.
  [[nodiscard]] Loss loss_at_best();

  std::optional<Index> held_coefficient;

 private:
  [[nodiscard]] double weight_of(std::size_t group) const;
  [[nodiscard]] Vector decay_of(const Solution& solution) const;
  [[nodiscard]] Loss make_loss(const Solution& solution);
  Assessment assess(const Solution& solution, double freedom = 0);
  /// True if the loss is no longer the same.
  bool reweigh();
  bool rescale_fields();
  void add_points(const Assessment& fresh);
  void descend();
  void update_decay(Loss& loss, const Vector& x);

  Run& run_;
  Window& window_;
  Optimiser optimiser_;
  Collocation collocation_;
  DataTerm data_;
  Solution current_;
  Assessment best_;
  numeric::LevenbergMarquardt marquardt_;
  numeric::Adam<double> adam_;
  double learning_rate_;
  std::vector<double> trained_;  // each group's mean square on the points of the last round
  std::vector<int> gaps_;        // rounds in a row in which fresh points did far worse
  std::vector<double> decays_;   // for each network
  double freedom_ = 0;
};

}  // namespace backsolve::pinn
