#include <backsolve/integrate/output_grid.hpp>
#include <backsolve/integrate/refinement.hpp>
#include <backsolve/integrate/solve.hpp>
#include <backsolve/physics/numerical_process.hpp>
#include <backsolve/physics/probes.hpp>
#include <backsolve/physics/step.hpp>
#include <backsolve/physics/stored_state.hpp>

namespace backsolve::physics {
namespace {

using integrate::Discretisation;

constexpr double most_steps = 1e6;
/// An error of this share of the uncertainty is not worth a finer solution.
constexpr double negligible_share = 0.05;

Tableau tableau_of(StepScheme scheme) {
  if (scheme == StepScheme::backward_euler) return Tableau::backward_euler();
  if (scheme == StepScheme::trapezoid) return Tableau::midpoint();
  return scheme == StepScheme::trapezoid_rk ? Tableau::trapezoid() : Tableau::gauss_legendre();
}

/// Takes a state through time, and collects its fields.
class Journey {
 public:
  Journey(const StepSetting& setting, UncertainState start, const integrate::OutputGrid& grid,
          const StepOptions& options, StepScheme scheme, double step, Report& report)
      : state(std::move(start)),
        setting_(setting),
        grid_(grid),
        tolerance_(options.tolerance),
        step_(step),
        report_(report),
        means_(setting.components(), Matrix(grid.points(), grid.times.size())),
        deviations_(means_) {
    if (scheme != StepScheme::flow) process.emplace(setting, tableau_of(scheme), options.kernel, options.points, state);
    observe();
  }

  /// Both kinds of scheme run beside a solution of the mean that is refined until it settles. What they differ by is
  /// the error of the steps, which joins the bands, and at the end the state.
  void advance_to(double goal) {
    if (goal <= state.time) return;
    std::vector<double> times(std::ranges::upper_bound(grid_.times, state.time),
                              std::ranges::lower_bound(grid_.times, goal));
    times.push_back(goal);
    const double tolerance = std::max(tolerance_, negligible_share * uncertainty());
    const integrate::Refinement refined = integrate::refine(
        {setting_.evolution, setting_.region, setting_.boxes, state.time, times, grid_.axes, tolerance,
         [&](Discretisation& space, bool is_last) -> std::optional<Vector> {
           const Vector carried = state.carried_to(space, state.mean);
           return is_last || holds_mean(space, carried) ? std::optional(carried) : std::nullopt;
         },
         10 * tolerance},
        report_);
    if (refined.error > 30 * tolerance)
      report_.doubt(fmt::format("the solution has not converged: its error may be {:.2g} of its range", refined.error));
    const integrate::Solution& coarse = refined.before.space ? refined.before : refined.finest;
    std::optional<integrate::Stepper> stepper;
    if (!process) {
      state.move_to(coarse.space, coarse.size);
      stepper.emplace(*state.space, state.mean, Interval{state.time, goal}, coarse.step_tolerance, refined.events);
      if (!setting_.evolution.is_linear() && state.root.cols() > 0) probes_.emplace(state, *stepper);
    }
    for (Index row = 0; row < std::ssize(times); ++row) {
      if (process) take_steps(times[row]);
      if (!process && !stepper->advance_to(times[row], &state.root))
        fail("the solution blows up near t = {:.4g}", stepper->time);
      if (!process) state.mean = stepper->state;
      if (probes_ && !probes_->advance_to(times[row])) {
        report_.doubt(fmt::format("a state within the first band blows up before t = {:.4g}", times[row]));
        probes_.reset();
      }
      state.time = times[row];
      observe(&refined.finest, row);
      report_.progress(std::ranges::lower_bound(grid_.times, state.time) - grid_.times.begin(), grid_.times.size());
    }
    if (probes_) add_direction(probes_->responses(state).col(2));
    probes_.reset();
    const UncertainState best{goal, refined.finest.size, refined.finest.space, refined.finest.state, {}, {}};
    if (!process) state.move_to(best.space, best.size);
    const Vector reference = best.carried_to(*state.space, best.mean);
    add_direction(state.mean - reference);
    if (!process) state.mean = reference;
    if (state.root.cols() > 250) compress();
  }

  /// Notes the fields, if they are wanted at this time.
  void observe(const integrate::Solution* reference = nullptr, Index row = 0) {
    if (!std::ranges::binary_search(grid_.times, state.time)) return;
    const Index column = std::ranges::lower_bound(grid_.times, state.time) - grid_.times.begin();
    const Index size = state.space->size();
    for (Index c = 0; c < setting_.components(); ++c) {
      Matrix parts(size, 1 + state.root.cols());
      parts << state.mean.segment(c * size, size), state.root.middleRows(c * size, size);
      Matrix values = state.space->read_grid(parts, grid_.axes);
      first_size_ = std::max(first_size_, reference == nullptr ? values.col(0).norm() : 0);
      const Vector best = reference != nullptr ? Vector(reference->values[c].col(row)) : Vector(values.col(0));
      means_[c].col(column) = process ? values.col(0) : best;
      values.col(0) -= best;
      if (process && values.col(0).norm() > 2 * best.norm() + 1e-3 * first_size_)
        report_.doubt(
            "the scheme is off by more than the solution's size: it is unstable here, or --dt is too long; try fewer "
            "--points, or the scheme flow");
      Vector carried = values.rightCols(state.root.cols()).rowwise().norm();
      if (probes_)
        carried = Probes::corrected(
            carried, state.space->read_grid(probes_->responses(state).middleRows(c * size, size), grid_.axes));
      deviations_[c].col(column) = (carried.cwiseAbs2() + values.col(0).cwiseAbs2()).cwiseSqrt();
    }
  }

  [[nodiscard]] Dataset fields() const {
    Dataset result;
    for (Index c = 0; c < setting_.components(); ++c) {
      grid_.put(result, setting_.evolution.components[c].text(), means_[c]);
      grid_.put(result, std_name(setting_.evolution.components[c].text()), deviations_[c]);
    }
    return result;
  }

  UncertainState state;
  std::optional<NumericalProcess> process;

 private:
  /// The least of the components' standard deviations, beside their ranges.
  [[nodiscard]] double uncertainty() const {
    const Index count = state.space->nodes().rows();
    const Vector values = at_nodes(*state.space, state.mean);
    const Vector deviations = at_nodes(*state.space, state.root).rowwise().norm();
    double least = count > 1 ? 0.1 : 0;
    for (Index first = 0; first < values.size(); first += count) {
      const double range = values.segment(first, count).maxCoeff() - values.segment(first, count).minCoeff();
      if (range > 0) least = std::min(least, deviations.segment(first, count).mean() / range);
    }
    return least;
  }

  /// Whether a coarser discretisation keeps most of the present mean.
  [[nodiscard]] bool holds_mean(Discretisation& space, const Vector& carried) const {
    const UncertainState coarse{0, 0, {std::shared_ptr<void>(), &space}, {}, {}, {}};
    const Vector values = at_nodes(*state.space, state.mean);
    return (at_nodes(*state.space, coarse.carried_to(*state.space, carried)) - values).norm() <=
           0.1 * spread_of(values) * std::sqrt(values.size()) + 1e-10 * values.norm();
  }

  void take_steps(double goal) {
    const double count = std::max(1.0, std::ceil((goal - state.time) / step_ - 1e-6));
    const double length = (goal - state.time) / count;
    for (int i = 0; i < static_cast<int>(count); ++i) process->step(state, length);
  }

  void add_direction(const Vector& column) {
    state.root.conservativeResize(Eigen::NoChange, state.root.cols() + 1);
    state.root.rightCols(1) = column;
  }

  /// Keeps the 200 directions that matter most.
  void compress() {
    Matrix gram = numeric::product(numeric::view(state.root).transposed(), numeric::view(state.root));
    numeric::eigenvectors(numeric::view(gram));
    state.root = numeric::product(numeric::view(state.root), numeric::view(gram.rightCols(200)));
  }

  const StepSetting& setting_;
  const integrate::OutputGrid& grid_;
  double tolerance_;
  double step_;
  double first_size_ = 0;
  std::optional<Probes> probes_;  // within one advance

  Report& report_;
  std::vector<Matrix> means_;
  std::vector<Matrix> deviations_;
};

/// The first time, where the data does not say.
double usual_start(const integrate::Evolution& evolution) {
  for (const equation::Condition& condition : evolution.problem.conditions) {
    if (condition.place.contains('t')) return condition.place.at('t');
  }
  return evolution.problem.ranges.contains('t') ? evolution.problem.ranges.at('t').low : 0;
}

/// The grid of an earlier result, where the options give none.
Grid continued_grid(Grid grid, const Dataset& earlier) {
  for (const char* name : {"x", "y"}) {
    const Variable* coordinate = earlier.coordinate(name);
    if (grid.find(name) != nullptr || coordinate == nullptr || coordinate->size() < 2) continue;
    const std::vector<double> values = coordinate->numbers();
    grid.axes.push_back(
        {name, values[0], (values.back() - values[0]) / static_cast<double>(values.size() - 1), values.size()});
  }
  return grid;
}

std::vector<double> step_times(double start, double end, double step) {
  if (!(end > start))
    fail_usage("the end, t = {:.6g}, must lie after the start, {:.6g}; give a later --to", end, start);
  if ((end - start) / step > most_steps)
    fail_usage("--dt makes {:.3g} steps, and the limit is {:.0f}", (end - start) / step, most_steps);
  std::vector<double> times =
      GridAxis{"t", start, step, static_cast<std::size_t>(std::ceil((end - start) / step - 1e-6))}.values();
  times.resize(std::max<std::size_t>(1, times.size()));
  times[0] = start;
  times.push_back(end);
  return times;
}

}  // namespace

Dataset step_through(const Dataset& input, const StepOptions& options, Report& report) {
  const std::optional<StoredState> earlier = StoredState::of(input);
  if (options.problem.empty() && !earlier) fail_usage("needs an equation: -e 'u_t = ...' or -f FILE");
  std::vector<equation::Source> sources = options.problem;
  if (sources.empty()) sources.push_back({"", earlier->problem});
  const equation::Problem problem = equation::parse_problem(sources);
  const integrate::Evolution evolution(problem, earlier ? earlier->ranges.size() : dimensions_in(input, problem));
  integrate::require_determined(evolution);
  if (evolution.dimensions == 2 && evolution.needs_waves())
    integrate::out_of_reach(
        "in the plane it takes no pressure, fractional derivative or term such as u_xxt; pde-solve does");

  std::vector<Snapshot> snapshots;
  std::vector<Interval> seen = earlier ? earlier->ranges : std::vector<Interval>();
  RecordOptions reading;
  const auto add_snapshots = [&](const Dataset& data, double time) {
    reading.time = time;
    const Record record = read_record({data}, evolution, reading);
    if (record.experiments.size() > 1) fail("it has several experiments; pick one with field-convert --select");
    snapshots.insert(snapshots.end(), record.experiments[0].begin(), record.experiments[0].end());
    if (seen.empty()) seen = record.ranges;
  };
  if (!earlier) add_snapshots(input, usual_start(evolution));
  seen.resize(evolution.dimensions, Interval::none());
  const integrate::Region region(evolution, seen);
  region.require_walls(evolution);
  const StepSetting setting{evolution, region,
                            evolution.dimensions == 1 ? boxes_of(region) : std::vector<integrate::PeriodicBox>()};
  const UncertainState first = earlier ? earlier->state(input, setting) : first_state(setting, snapshots[0]);
  const double start = first.time;

  const GridAxis* wanted = options.grid.find("t");
  const double end = options.end.value_or(wanted != nullptr              ? wanted->values().back()
                                          : problem.ranges.contains('t') ? problem.ranges.at('t').high
                                                                         : missing);
  if (std::isnan(end)) fail_usage("it does not say how long to run; add --to TIME or 't in [0, 1]'");
  const double step = options.step.value_or(earlier ? earlier->step : (end - start) / 100);
  const StepScheme scheme = options.scheme.value_or(earlier ? earlier->scheme : StepScheme::flow);
  const integrate::OutputGrid grid(earlier ? continued_grid(options.grid, input) : options.grid, region,
                                   step_times(start, end, step));
  if (grid.times.front() < start || grid.times.back() > end)
    fail_usage("--grid: t must lie from {:.6g} to {:.6g}", start, end);

  if (!earlier) snapshots.erase(snapshots.begin());
  if (options.measurements) at_place("--measurements", [&] { add_snapshots(*options.measurements, end); });
  std::ranges::stable_sort(snapshots, {}, &Snapshot::time);
  Journey journey(setting, first, grid, options, scheme, step, report);
  Index taken = 0;
  Index passed = 0;
  for (const Snapshot& snapshot : snapshots) {
    // A time that is an output's but for rounding is that one.
    const double slack = 1e-9 * (end - start);
    const auto next = std::ranges::lower_bound(grid.times, snapshot.time - slack);
    const double time = next != grid.times.end() && *next < snapshot.time + slack ? *next : snapshot.time;
    // Those at the start of a continuation went into the run that ended there.
    const bool is_due = (earlier ? time > start : time >= start) && time <= end;
    (is_due ? taken : passed) += snapshot.size();
    if (!is_due) continue;
    journey.advance_to(time);
    for (const Readings& readings : snapshot.readings) {
      if (!journey.state.assimilate(readings))
        report.doubt(fmt::format(
            "the measurements of {} lie far outside the bands; check the equation, or give their noise as a column {}",
            evolution.components[readings.field].text(), std_name(evolution.components[readings.field].text())));
    }
    journey.observe();
  }
  journey.advance_to(end);

  report.note("{} from t = {:.6g} to {:.6g}{}", choice_name(scheme, step_scheme_names), start, end,
              journey.process ? fmt::format(", with the kernel {} on {}", journey.process->kernel(),
                                            counted(journey.state.space->nodes().rows(), "point"))
                              : "");
  for (Index c = 0; c < setting.components() && !earlier; ++c) {
    if (first.noises[c] > 0)
      report.note("the noise of {} at the start is {:.2g}", evolution.components[c].text(), first.noises[c]);
  }
  if (taken + passed > 0)
    report.note("{} taken in{}", counted(taken, "later measurement"),
                passed > 0 ? fmt::format("; {} lie outside these times", passed) : "");
  Dataset result = journey.fields();
  integrate::join_complex_fields(result, problem.complex_fields);
  result.model.push_back(
      StoredState{equation::joined_text(sources), scheme, step, {region.axes.begin(), region.axes.end()}}.stage(
          journey.state));
  return result;
}

}  // namespace backsolve::physics
