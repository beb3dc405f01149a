#include <backsolve/pinn/march.hpp>
#include <backsolve/pinn/posedness.hpp>
#include <backsolve/pinn/settling.hpp>
#include <backsolve/pinn/verdict.hpp>

namespace backsolve::pinn {
namespace {

using Outcome = Trainer::Outcome;

constexpr Index most_marching_weights = 2200;  // past these, a second window costs less than more units
constexpr std::size_t most_windows = 5000;
constexpr double shortest_window = 1e-5;  // of the whole range
constexpr double rough_misfit = 2e-4;
constexpr double rounding_misfit = 3e-6;  // below this, it is the rounding of the normal equations that stalls a run

class March {
 public:
  March(Run& run, std::vector<Window>& windows, double tolerance)
      : run_(run),
        windows_(windows),
        tolerance_(tolerance),
        time_(run.task.layout.letters.find('t')),
        adapts_(can_march(run.task) && !run.options.windows) {}

  void solve() {
    Settling settling(run_.task.layout);
    const std::function<void()> outer = run_.after_round;
    run_.after_round = [&] {
      if (windows_.size() == 1 && (!can_march(run_.task) || has_ended())) settling.record(windows_, windows_[0].misfit);
      outer();
    };
    if (!can_march(run_.task)) improve(0, tolerance_);
    bool goes_on = can_march(run_.task) && cover(std::max(tolerance_, rough_misfit));
    for (int idle = 0; goes_on;) {
      const double start = total_misfit(windows_);
      const std::size_t count = windows_.size();
      settling.record(windows_, start);
      if (idle == 2 || start <= tolerance_) break;
      goes_on = sweep(count == 1 ? tolerance_ : std::max(tolerance_, start / 5));
      idle = total_misfit(windows_) < 0.7 * start || windows_.size() > count ? 0 : idle + 1;
    }
    run_.after_round = outer;
    settling.judge(run_.report);
  }

 private:
  [[nodiscard]] Interval whole() const { return run_.task.layout.problem.ranges.at('t'); }
  nn::InputRange& range_of(Window& window) const { return window.solution.fields().inputs[time_]; }
  [[nodiscard]] bool has_ended() const { return range_of(windows_.back()).high == whole().high; }
  [[nodiscard]] const Solution* before(std::size_t w) const { return w == 0 ? nullptr : &windows_[w - 1].solution; }
  [[nodiscard]] double distance(std::size_t w) const { return distance_from_solution(run_, windows_, w).size; }

  /// Appends a window to the end of time, whose fields stay about as the last one leaves them.
  void append_window() {
    Window& next = windows_.emplace_back(Window(windows_.back()));
    const nn::InputRange old = range_of(next);
    next.solution.fields().remap(time_, {old.value_at(0.95), old.value_at(1.05)});
    range_of(next) = {{old.high, whole().high}};
    next.misfit = infinity;
    next.damping = 0.01;
  }

  /// Trains the last window from scratch on about this length, or on less if that fails. False if nothing helps.
  bool start_window(double& length, double goal) {
    Window& window = windows_.back();
    const std::size_t last = windows_.size() - 1;
    const double start = range_of(window).low;
    for (int failures = 0;; ++failures, length /= 2) {
      const double count = std::max(1.0, std::round((whole().high - start) / length));
      length = (whole().high - start) / count;
      range_of(window).high = count == 1 ? whole().high : start + length;
      Trainer trainer(run_, window, before(last));
      if (failures > 0 && failures % 2 == 0) trainer.widen(most_marching_weights);  // for detail in space
      const Window untrained = window;
      Outcome outcome = trainer.train(goal);
      const bool is_easy = outcome == Outcome::converged && window.rounds < untrained.rounds + 10;
      if (outcome == Outcome::converged && distance(last) > far_distance / 5) outcome = trainer.train(goal / 100);
      if (outcome == Outcome::stopped) return false;
      if (adapts_ && is_easy) length *= 1.4;
      if (!adapts_ || distance(last) < far_distance / (failures < 3 ? 5 : 1)) return true;
      run_.report.detail("t from {:.6g} to {:.6g} is too long for one network", start, range_of(window).high);
      if (length < shortest_window * whole().width() || windows_.size() == most_windows) return false;
      const std::size_t rounds = window.rounds;
      window = untrained;
      window.rounds = rounds;
    }
  }

  /// Adds windows until they reach the end of time. False if they do not.
  bool cover(double goal) {
    double length = std::min(range_of(windows_.back()).width(),
                             whole().width() / static_cast<double>(run_.options.windows.value_or(1)));
    const bool is_begun = windows_.back().misfit < infinity && distance(windows_.size() - 1) < far_distance;
    if (!is_begun && !start_window(length, goal)) return false;
    while (!has_ended()) {
      append_window();
      if (!start_window(length, goal)) return false;
    }
    return true;
  }

  /// False if the run cannot go on.
  bool sweep(double goal) {
    const double each = goal / std::sqrt(static_cast<double>(windows_.size()));
    for (std::size_t w = 0; w < windows_.size(); ++w) {
      // A window that no longer follows on is of another solution, and so are all after it.
      if (w > 0 && distance(w) > 2 * far_distance && adapts_) {
        run_.report.detail("the solution has changed from t = {:.6g} on", range_of(windows_[w]).low);
        windows_.erase(windows_.begin() + static_cast<std::ptrdiff_t>(w), windows_.end());
        return cover(each);
      }
      if (!improve(w, each)) return false;
    }
    return true;
  }

  /// False if the budget ended.
  bool improve(std::size_t w, double goal) {
    Trainer trainer(run_, windows_[w], before(w));
    for (int idle = 0; idle < 2;) {
      const double start = windows_[w].misfit;
      const Outcome outcome = trainer.train(goal);
      if (outcome != Outcome::stalled) return outcome == Outcome::converged;
      const double misfit = windows_[w].misfit;
      if (misfit < rounding_misfit && misfit > 0.7 * start) break;
      idle = misfit < 0.8 * start ? 0 : idle + 1;
      const bool can_split = adapts_ && misfit > rounding_misfit && windows_.size() < most_windows;
      if (trainer.widen(can_split ? most_marching_weights : most_adapted_weights)) {
        // Far from a solution, a network may gain nothing until it is large enough.
        if (idle > 0 && distance(w) > far_distance / 5) idle = 0;
      } else if (can_split) {
        split(w);
        break;
      }
    }
    return true;
  }

  void split(std::size_t w) {
    const nn::InputRange both = range_of(windows_[w]);
    const double middle = both.value_at(0.5);
    windows_[w].misfit /= std::numbers::sqrt2;
    windows_.insert(windows_.begin() + static_cast<std::ptrdiff_t>(w), Window(windows_[w]));
    windows_[w].solution.fields().remap(time_, {both.low, middle});
    windows_[w + 1].solution.fields().remap(time_, {middle, both.high});
    run_.report.detail("a new window begins at t = {:.6g}", middle);
  }

  Run& run_;
  std::vector<Window>& windows_;
  double tolerance_;
  std::size_t time_;
  bool adapts_;
};

}  // namespace

bool can_march(const Task& task) {
  const equation::Problem& problem = task.layout.problem;
  if (!task.data.empty() || !problem.ranges.contains('t') || problem.ranges.at('t').periodic) return false;
  const auto is_initial = [&](const equation::Condition& each) {
    return !each.place.contains('t') || each.place.at('t') == problem.ranges.at('t').low;
  };
  return std::ranges::all_of(problem.conditions, is_initial) && !state_of(problem).empty();
}

void solve_forward(Run& run, std::vector<Window>& windows, double tolerance) { March(run, windows, tolerance).solve(); }

}  // namespace backsolve::pinn
