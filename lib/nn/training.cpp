#include <backsolve/nn/training.hpp>
#include <backsolve/numeric/adam.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <numeric>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace backsolve::nn {
namespace {

constexpr double warm_steps = 30;
constexpr double falling_share = 0.7;
constexpr std::size_t most_setbacks = 3;

/// Slopes through saturated layers sink to subnormal numbers, on which some processors are a hundred times slower.
class NoSubnormals {
#ifdef __x86_64__
 public:
  NoSubnormals() { _mm_setcsr(before_ | _MM_FLUSH_ZERO_ON); }
  NoSubnormals(const NoSubnormals&) = delete;
  NoSubnormals& operator=(const NoSubnormals&) = delete;
  ~NoSubnormals() { _mm_setcsr(before_); }

 private:
  unsigned before_ = _mm_getcsr();
#endif
};

/// Calls `body` on each thread's range, and counts the operations of all on this thread.
void counted_ranges(std::size_t count, const std::function<void(Range)>& body) {
  std::vector<double> operations(thread_count());
  parallel_ranges(count, 1, [&](Range range) {
    [[maybe_unused]] const NoSubnormals guard;
    const double before = operations_done();
    body(range);
    operations[range.part] = std::exchange(operations_done(), before) - before;
  });
  operations_done() += std::reduce(operations.begin(), operations.end());
}

class Descent {
 public:
  Descent(const Weights& weights, const Lesson& lesson) : weights_(weights), lesson_(lesson) {
    for (std::size_t part = 0; part < thread_count(); ++part) passes_.emplace_back(weights);
  }

  /// Returns the batch's mean loss. Unless its gradient is finite, the weights stay.
  double step(const Random& random, std::size_t count, double rate) {
    lesson_.examples->prepare(count);
    std::vector<double> losses(passes_.size());
    counted_ranges(count, [&](Range range) {
      passes_[range.part].begin(true);
      const Tensor loss = lesson_.loss(passes_[range.part], lesson_.examples->draw(random, range.begin, range.size()));
      losses[range.part] = std::reduce(loss.values().begin(), loss.values().end(), 0.0);
      loss.backpropagate();
    });
    const double length = gather();
    // Gradients shrink with the loss, by many orders in a sparse problem, and a rare hard example dwarfs the others.
    if (std::isfinite(length) && length > 0)
      usual_length_ = usual_length_ == 0 ? length : 0.9 * usual_length_ + 0.1 * std::min(length, 4 * usual_length_);
    for (const auto& [name, slopes] : passes_[0].gradient()) {
      const Weights::Block& block = weights_.blocks.at(name);
      if (std::isfinite(length) && length > 0)
        adams_[name].step(block.values.values(), slopes.values(), rate * block.pace,
                          1 / std::max(usual_length_, length / 2));
      numeric::for_each_element(slopes.size(), [out = slopes.data()](std::size_t i) { out[i] = 0; });
      operations_done() += 200 * static_cast<double>(slopes.size());
    }
    return std::reduce(losses.begin(), losses.end()) / static_cast<double>(count);
  }

  void forget() {
    adams_.clear();
    usual_length_ = 0;
  }

 private:
  /// Moves all gradients into the first pass's, and returns its length.
  double gather() {
    double power = 0;
    for (const auto& [name, sums] : passes_[0].gradient()) {
      for (std::size_t part = 1; part < passes_.size() && !passes_[part].gradient().empty(); ++part) {
        numeric::for_each_element(sums.size(), [out = sums.data(), in = passes_[part].gradient().at(name).data()](
                                                   std::size_t i) { out[i] += std::exchange(in[i], 0); });
      }
      power += numeric::sum_of(sums.size(), [in = sums.data()](std::size_t i) { return square(double{in[i]}); });
    }
    return std::sqrt(power);
  }

  const Weights& weights_;
  const Lesson& lesson_;
  std::deque<Pass> passes_;
  std::map<std::string, numeric::Adam<float>> adams_;
  double usual_length_ = 0;
};

/// Notices when the validation loss has stopped falling, and then lets the rate fall for half as many steps again.
struct Stall {
  double level = infinity;
  double gain_step = 0;
  std::size_t idle_checks = 0;
  double step_found = 0;

  void observe(double step, double loss) {
    if (loss < 0.995 * level) *this = {loss, step, 0, step_found};
    if (++idle_checks > 4 && step > std::max(1.6 * gain_step, 200.0) && step_found == 0) step_found = step;
  }
  [[nodiscard]] double share_of_rate(double step) const { return step_found == 0 ? 1 : 3 - 2 * step / step_found; }
};

void restore(const Weights& source, const Weights& target) {
  for (const auto& [name, block] : target.blocks) {
    if (block.pace > 0) std::ranges::copy(source.blocks.at(name).values.values(), block.values.data());
  }
}

class Training {
 public:
  Training(Weights& weights, const Lesson& lesson, const TrainingOptions& options, Budget& budget, LearningCurve& curve)
      : weights_(weights),
        lesson_(lesson),
        options_(options),
        budget_(budget),
        curve_(curve),
        best_(weights.copy()),
        descent_(weights, lesson),
        rate_(options.rate),
        earlier_steps_(curve.steps.empty() ? 0 : curve.steps.back()) {}

  TrainingSummary run() {
    summary_.loss = first_loss_ = validate();
    if (curve_.steps.empty()) add_to_curve(first_loss_);
    const Random random(options_.seed, "batches");
    while (summary_.ending != Ending::diverged && !budget_.is_interrupted() && share_of_rate() > 0) {
      const double before = operations_done();
      const double warmth = std::min(1.0, (steps_ + 1 - restart_step_) / warm_steps);
      const double loss = descent_.step(random.child(static_cast<std::uint64_t>(earlier_steps_ + steps_)),
                                        options_.batch, rate_ * warmth * share_of_rate());
      ++steps_;
      losses_.push_back(loss);
      budget_.operations += operations_done() - before;
      // Checks take a twentieth of the work at most, and thin out as the training goes on.
      const bool is_due =
          budget_.operations > next_check_ && static_cast<double>(losses_.size()) >= std::max(20.0, steps_ / 25);
      if (is_due || (losses_.size() >= 5 && std::ranges::none_of(losses_, [&](double each) { return is_sane(each); })))
        check();
    }
    if (!losses_.empty()) check();
    if (summary_.ending == Ending::limit && stall_.share_of_rate(steps_) <= 0) summary_.ending = Ending::stalled;
    restore(best_, weights_);
    summary_.share_done = share_done();
    return summary_;
  }

 private:
  [[nodiscard]] double share_done() const {
    const double of_steps =
        options_.steps ? (*options_.steps > 0 ? steps_ / static_cast<double>(*options_.steps) : 1) : 0;
    return options_.share_done + std::max(of_steps, budget_.share_used() / (1 - budget_.reserve));
  }
  [[nodiscard]] double share_of_rate() const {
    return std::min({1.0, (1 - share_done()) / falling_share, stall_.share_of_rate(steps_)});
  }
  [[nodiscard]] bool is_sane(double loss) const {
    return loss < 100 * std::max(1.0, std::isfinite(first_loss_) ? first_loss_ : 1);
  }

  double validate() {
    const double before = operations_done();
    const double loss = mean_score(weights_, lesson_.validation_loss, lesson_.held_out);
    budget_.operations += operations_done() - before;
    budget_.set_aside(4 * (operations_done() - before));
    next_check_ = budget_.operations + 20 * (operations_done() - before);
    return std::isnan(loss) ? infinity : loss;
  }

  void add_to_curve(double loss) {
    curve_.steps.push_back(earlier_steps_ + steps_);
    curve_.training.push_back(
        losses_.empty() ? missing : std::reduce(losses_.begin(), losses_.end()) / static_cast<double>(losses_.size()));
    curve_.validation.push_back(loss);
    losses_.clear();
  }

  void check() {
    const double loss = validate();
    add_to_curve(loss);
    if (loss < summary_.loss) {
      summary_.loss = loss;
      restore(weights_, best_);
    }
    if (is_sane(loss)) {
      stall_.observe(steps_, loss);
    } else if (options_.may_lower_rate && summary_.setbacks < most_setbacks) {
      ++summary_.setbacks;
      restore(best_, weights_);
      descent_.forget();
      rate_ /= 4;
      restart_step_ = steps_;
    } else {
      summary_.ending = Ending::diverged;
    }
    if (lesson_.after_check) lesson_.after_check(best_, share_done());
  }

  Weights& weights_;
  const Lesson& lesson_;
  const TrainingOptions& options_;
  Budget& budget_;
  LearningCurve& curve_;
  Weights best_;
  Descent descent_;
  double rate_;
  double earlier_steps_;
  double steps_ = 0;
  double restart_step_ = 0;
  double first_loss_ = 0;
  double next_check_ = 0;
  std::vector<double> losses_;  // since the last check
  Stall stall_;
  TrainingSummary summary_;
};

}  // namespace

std::vector<double> item_scores(const Weights& weights, const ItemScore& score, const Batch& batch) {
  std::vector<double> scores(item_count(batch));
  const std::size_t cached_items = std::clamp<std::size_t>(32768 / batch.begin()->second.layout().item_size(), 1, 256);
  counted_ranges(scores.size(), [&](Range range) {
    Pass pass(weights);
    for (std::size_t first = range.begin; first < range.end; first += cached_items) {
      const Tensor part = score(pass, items_of(batch, first, std::min(cached_items, range.end - first)));
      std::ranges::copy(part.values(), &scores[first]);
    }
  });
  return scores;
}

double mean_score(const Weights& weights, const ItemScore& score, const Batch& batch) {
  const std::vector<double> scores = item_scores(weights, score, batch);
  return std::reduce(scores.begin(), scores.end()) / static_cast<double>(scores.size());
}

TrainingSummary train(Weights& weights, const Lesson& lesson, const TrainingOptions& options, Budget& budget,
                      LearningCurve& curve) {
  return Training(weights, lesson, options, budget, curve).run();
}

}  // namespace backsolve::nn
