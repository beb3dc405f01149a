#pragma once

#include <backsolve/nn/budget.hpp>
#include <backsolve/nn/examples.hpp>
#include <backsolve/nn/weights.hpp>

namespace backsolve::nn {

/// One value for each item of the batch.
using ItemScore = std::function<Tensor(Pass&, const Batch&)>;

/// The scores of all items, on all threads.
std::vector<double> item_scores(const Weights& weights, const ItemScore& score, const Batch& batch);
double mean_score(const Weights& weights, const ItemScore& score, const Batch& batch);

/// The losses at each check.
struct LearningCurve {
  std::vector<double> steps;
  std::vector<double> training;  ///< The mean since the last check; NaN before the first step.
  std::vector<double> validation;
};

struct TrainingOptions {
  std::size_t batch = 1;
  double rate = 0.01;
  bool may_lower_rate = true;  ///< After diverging.
  std::optional<std::size_t> steps;
  double share_done = 0;  ///< Of the schedule, by an earlier run that this one completes.
  std::uint64_t seed = 0;
};

struct Lesson {
  ItemScore loss;  ///< Never negative, and of the order of one for a network that answers zero.
  ItemScore validation_loss;
  Examples* examples;
  Batch held_out;
  /// After each check, with the best weights so far and the share of the schedule that is done.
  std::function<void(const Weights&, double)> after_check = {};
};

enum class Ending : std::uint8_t { limit, stalled, diverged };

struct TrainingSummary {
  Ending ending = Ending::limit;
  double loss = 0;  ///< The least in validation.
  double share_done = 0;
  std::size_t setbacks = 0;  ///< How often it diverged, and went on with a lower rate.
};

/// Adam on random batches, with each thread taking some items. The rate warms up, holds, and falls to zero at the end
/// of the budget, or soon after the validation loss has stalled. The weights end as those that validated best.
TrainingSummary train(Weights& weights, const Lesson& lesson, const TrainingOptions& options, Budget& budget,
                      LearningCurve& curve);

}  // namespace backsolve::nn
