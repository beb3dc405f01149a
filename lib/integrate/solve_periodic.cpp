#include <backsolve/core/error.hpp>
#include <backsolve/equation/derivative.hpp>
#include <backsolve/integrate/initial_state.hpp>
#include <backsolve/integrate/solve_periodic.hpp>
#include <backsolve/integrate/spectral_model.hpp>

#include <algorithm>

namespace backsolve::integrate {
namespace {

using equation::Expression;
using equation::Kind;

constexpr std::size_t fewest_modes = 42;
constexpr std::size_t most_modes = 11000;
constexpr double most_work = 2e9;  // steps times modes in one solution: a few minutes

struct Setting {
  CompiledEvolution evolution;
  PeriodicBox box;
  double start;
  InitialState initial;
  std::vector<double> times;
  std::vector<double> positions;
};

const equation::Condition& initial_condition(const equation::Problem& problem, const Expression& component) {
  const auto defines = [&](const equation::Condition& condition) {
    const Expression slope = partial_derivative(condition.residual, component);
    return slope.number().value_or(0) != 0 && !has_kind(without(condition.residual, {component}), {Kind::field});
  };
  if (std::ranges::count_if(problem.conditions, defines) != 1) {
    fail("{0} needs one initial condition, as in '{0} = sin(x) at t = 0'", component.text());
  }
  return *std::ranges::find_if(problem.conditions, defines);
}

Setting make_setting(const equation::Problem& problem, const SolveOptions& options) {
  const Grid& grid = options.grid;
  if (!problem.unknowns.empty())
    fail("{} is unknown; give it a value with 'let', or estimate it with hpm-identify", problem.unknowns[0].name);
  const CompiledEvolution evolution(problem);
  const auto range = problem.ranges.find('x');
  if (range == problem.ranges.end() || !range->second.periodic) {
    fail("the problem is outside this method, which needs a periodic x, as in 'x in [-1, 1] periodic'");
  }
  const PeriodicBox box{range->second.low, range->second.high - range->second.low};
  double start = problem.ranges.contains('t') ? problem.ranges.at('t').low : missing;
  for (const equation::Condition& condition : problem.conditions) {
    if (condition.on_boundary || condition.place.size() != 1 || !condition.place.contains('t')) {
      fail("x is periodic, so there is no place for the condition '{}'", condition.text);
    }
    if (std::isnan(start)) start = condition.place.at('t');
    if (condition.place.at('t') != start) fail("'{}' is not at the first time, {}", condition.text, start);
  }
  equation::Expressions values;
  for (const Expression& component : evolution.components) {
    const Expression& residual = initial_condition(problem, component).residual;
    values.push_back(-without(residual, {component}) / partial_derivative(residual, component));
  }
  if (problem.conditions.size() > values.size())
    fail("it has {}, and needs {}", counted(problem.conditions.size(), "initial condition"), values.size());

  for (const GridAxis& axis : grid.axes) {
    if (axis.name != "x" && axis.name != "t") fail_usage("--grid takes x and t, not '{}'", printable(axis.name));
  }
  if (grid.find("t") == nullptr && !problem.ranges.contains('t'))
    fail("it does not say how long to run; add 't in [0, 1]' or --grid t=0:1:0.01");
  const GridAxis x = grid.find("x") != nullptr ? *grid.find("x") : GridAxis{"x", box.origin, box.length / 256, 256};
  const GridAxis t = grid.find("t") != nullptr ? *grid.find("t")
                                               : GridAxis{"t", start, (problem.ranges.at('t').high - start) / 100, 101};
  if (t.first < start || t.step < 0) fail_usage("the times of --grid must rise from the first time, {}", start);
  require_memory(16 * Grid{{x, t}}.point_count() * static_cast<double>(values.size()), "the grid");
  return {evolution, box, start, {values, start, box, options.tolerance}, t.values(), x.values()};
}

/// One solution at one resolution, with each step checked against two of half its length.
class Run {
 public:
  Run(const Setting& setting, std::size_t modes, double tolerance)
      : setting_(setting),
        model_(setting.evolution, setting.box, modes),
        tolerance_(tolerance),
        time_(setting.start),
        state_(setting.initial.state(modes)) {
    model_.set_coefficients({});
  }

  /// (component, t, x), or nothing if the solution blew up or the work ran out.
  std::optional<Array> solve() {
    const std::vector<double>& positions = setting_.positions;
    const std::size_t components = setting_.evolution.components.size();
    Array solution(Type::float64, {components, setting_.times.size(), positions.size()});
    for (std::size_t row = 0; row < setting_.times.size(); ++row) {
      if (!advance_to(setting_.times[row])) return std::nullopt;
      for (std::size_t c = 0; c < components; ++c) {
        const Array values = time_ == setting_.start
                                 ? Array::of(setting_.initial.values(positions)[c])
                                 : Array::of(setting_.box.evaluate(component(state_, c), positions));
        solution.assign((c * setting_.times.size() + row) * positions.size(), values);
      }
    }
    return solution;
  }

  [[nodiscard]] double time() const { return time_; }
  [[nodiscard]] std::size_t steps() const { return steps_; }
  [[nodiscard]] bool exhausted() const { return static_cast<double>(steps_ * model_.modes()) * 3 > most_work; }

 private:
  [[nodiscard]] std::span<const Complex> component(const Modes& state, std::size_t c) const {
    return std::span(state).subspan(c * model_.modes(), model_.modes());
  }

  /// The worst component's error over what is allowed.
  [[nodiscard]] double excess(const Modes& coarse, const Modes& fine) {
    double worst = 0;
    sizes_.resize(setting_.evolution.components.size());
    for (std::size_t c = 0; c < sizes_.size(); ++c) {
      double error = 0;
      double size = 1e-10 * std::norm(component(fine, c)[0]);
      for (std::size_t k = 0; k < model_.modes(); ++k) {
        error += std::norm(component(fine, c)[k] - component(coarse, c)[k]);
        size += std::norm(component(fine, c)[k] - (k == 0 ? component(state_, c)[0] : 0));
      }
      if (!std::isfinite(error + size)) return infinity;
      if (error < 0.01 * size) sizes_[c] = std::max(sizes_[c], size);
      if (error > 0) worst = std::max(worst, std::sqrt(error / std::max(size, sizes_[c])) / tolerance_);
    }
    return worst;
  }

  bool advance_to(double goal) {
    const double span = setting_.times.back() - setting_.start;
    while (time_ < goal) {
      if (step_ == 0) step_ = span / 1000;
      if (step_ < 1e-13 * span || exhausted()) return false;
      // A few equal steps share one split and its schemes.
      const double pieces = std::ceil((goal - time_) / step_ - 1e-9);
      const double step = (goal - time_) / pieces;
      model_.split(state_, time_);
      const Etdrk4 whole(model_.linear(), step);
      const Etdrk4 half(model_.linear(), step / 2);
      double ratio = 0;
      for (int taken = 1; taken <= std::min(pieces, 8.0) && ratio <= 1; ++taken, ++steps_) {
        Modes coarse = state_;
        Modes fine = state_;
        model_.advance(whole, coarse, time_, step);
        model_.advance(half, fine, time_, step / 2);
        model_.advance(half, fine, time_ + step / 2, step / 2);
        ratio = std::max(ratio, excess(coarse, fine));
        if (ratio > 1) continue;
        state_ = std::move(fine);
        time_ = taken == pieces ? goal : time_ + step;
      }
      step_ = step * std::clamp(0.85 * std::pow(ratio, -0.2), 0.1, 4.0);
    }
    return true;
  }

  const Setting& setting_;
  SpectralModel model_;
  double tolerance_;
  double time_;
  double step_ = 0;
  std::size_t steps_ = 0;
  Modes state_;
  std::vector<double> sizes_;  // the largest squared variation of each component so far
};

/// The largest difference in any field, beside that field's variation.
double disagreement(const Setting& setting, const Array& a, const Array& b) {
  double worst = 0;
  for (std::size_t c = 0; c < a.shape()[0]; ++c) {
    if (!setting.evolution.components[c].axes().empty()) continue;
    const auto x = a.rows(c, 1).values<double>();
    const auto y = b.rows(c, 1).values<double>();
    const auto [low, high] = std::ranges::minmax(x);
    const double size = std::max({high - low, 1e-6 * std::abs(high), std::numeric_limits<double>::min()});
    for (std::size_t i = 0; i < x.size(); ++i) worst = std::max(worst, std::abs(x[i] - y[i]) / size);
  }
  return worst;
}

}  // namespace

Dataset solve_periodic(const equation::Problem& problem, const SolveOptions& options, Report& report) {
  const Setting setting = make_setting(problem, options);
  std::optional<Array> best;
  double error = infinity;
  double step_tolerance = options.tolerance;
  double last_failure = missing;
  std::string effort;
  for (std::size_t modes = fewest_modes; modes <= most_modes && error > options.tolerance; modes *= 2) {
    if (!setting.initial.fits_in(modes) && 2 * modes <= most_modes) continue;
    Run run(setting, modes, std::max(step_tolerance, 1e-14));
    const std::optional<Array> solution = run.solve();
    if (solution) {
      error = best ? disagreement(setting, *solution, *best) : infinity;
      best = solution;
      effort = fmt::format("{} modes and {} steps", modes, run.steps());
      step_tolerance /= 8;
    }
    report.detail("{} modes: {} steps to t = {:.6g}, change {:.3g}", modes, run.steps(), run.time(), error);
    if (solution) continue;
    // Too few modes can make a solution blow up that does not; a real blow-up stays where it is, or comes sooner.
    const bool repeats = run.time() - setting.start <= 1.01 * (std::exchange(last_failure, run.time()) - setting.start);
    if (run.exhausted() && best) break;
    if (run.exhausted()) fail("the problem is too stiff: {} steps reach only t = {:.6g}", run.steps(), run.time());
    best.reset();
    if (repeats) break;
  }
  if (!best)
    fail("the solution blows up or stops being real near t = {:.4g}; check the signs, or end before then",
         last_failure);
  error = std::max(error, setting.initial.error());
  if (error > options.tolerance)
    report.doubt(fmt::format("the solution has not converged: its error may be {:.2g} of its range", error));
  report.note("{}; the last refinement changed the solution by {:.2g} of its range", effort, error);

  Dataset result;
  result.put(Variable::coordinate("t", setting.times));
  result.put(Variable::coordinate("x", setting.positions));
  for (std::size_t c = 0; c < setting.evolution.components.size(); ++c) {
    const Expression& field = setting.evolution.components[c];
    if (!field.axes().empty()) continue;
    result.put(Variable::of(field.name(), {"t", "x"},
                            best->rows(c, 1).reshaped({setting.times.size(), setting.positions.size()})));
    result.attributes.try_emplace("main", field.name());
  }
  return result;
}

}  // namespace backsolve::integrate
