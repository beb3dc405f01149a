#include <backsolve/equation/derivative.hpp>
#include <backsolve/integrate/initial_state.hpp>
#include <backsolve/integrate/output_grid.hpp>
#include <backsolve/integrate/refinement.hpp>
#include <backsolve/integrate/solve.hpp>

namespace backsolve::integrate {
namespace {

/// Each component's formula at the first time, and that time.
std::pair<equation::Expressions, double> initial_conditions(const Evolution& evolution) {
  const equation::Problem& problem = evolution.problem;
  double start = problem.ranges.contains('t') ? problem.ranges.at('t').low : missing;
  equation::Expressions values;
  for (std::size_t c = 0; c < evolution.components.size(); ++c) {
    const auto found = evolution.initial_value(c);
    if (!found) fail("{0} needs one initial condition, as in '{0} = 1 at t = 0'", evolution.components[c].text());
    if (std::isnan(start)) start = found->second;
    if (found->second != start)
      fail("the condition on {} is not at the first time, {}", evolution.components[c].text(), start);
    values.push_back(found->first);
  }
  const auto count = std::ranges::count_if(problem.conditions,
                                           [](const equation::Condition& each) { return each.place.contains('t'); });
  if (count > std::ssize(values)) fail("it has {}, and needs {}", counted(count, "initial condition"), values.size());
  return {values, start};
}

/// A periodic pressure has no mean, unless a condition at one point gives its value there.
void set_gauge(const Evolution& evolution, const OutputGrid& grid, Matrix& pressure) {
  for (const equation::Condition& condition : evolution.problem.conditions) {
    if (condition.place.contains('t')) continue;
    Index point = 0;
    for (std::size_t axis = 2; axis-- > 0;) {
      const auto place = condition.place.find(axis_name(axis)[0]);
      const auto found =
          place == condition.place.end() ? grid.axes[axis].end() : std::ranges::find(grid.axes[axis], place->second);
      if (found == grid.axes[axis].end()) fail("'{}' must be at a point of the grid", printable(condition.text));
      point = point * std::ssize(grid.axes[axis]) + (found - grid.axes[axis].begin());
    }
    const equation::Expression field = equation::Expression::leaf(equation::Kind::field, evolution.pressure->name);
    const auto value = (without(condition.residual, {field}) / partial_derivative(condition.residual, field)).number();
    if (!value) fail("'{}' must give the pressure a number", printable(condition.text));
    pressure.rowwise() -= (pressure.row(point).array() + *value).matrix().eval();
  }
}

}  // namespace

void require_determined(const Evolution& evolution) {
  const equation::Problem& problem = evolution.problem;
  if (!problem.unknowns.empty())
    fail("{} is unknown; give it a value with 'let', or estimate it with hpm-identify", problem.unknowns[0].name);
  if (!problem.inputs.empty())
    out_of_reach("it has the measured input {0}; give that as a formula, with 'let {0} = ...'", problem.inputs[0]);
}

Dataset solve(const equation::Problem& problem, const SolveOptions& options, Report& report) {
  const Evolution evolution(problem);
  require_determined(evolution);
  const Region region(evolution);
  region.require_walls(evolution);
  const auto [formulas, start] = initial_conditions(evolution);
  if (options.grid.find("t") == nullptr && !problem.ranges.contains('t'))
    fail("it does not say how long to run; add 't in [0, 1]' or --grid t=0:1:0.01");
  const double span = problem.ranges.contains('t') ? problem.ranges.at('t').high - start : 1;
  const OutputGrid grid(options.grid, region, GridAxis{"t", start, span / 100, 101}.values());
  if (grid.times[0] < start) fail_usage("the times of --grid must rise from the first time, {}", start);

  const InitialState initial(formulas, start, region, options.tolerance);
  Refinement refined = refine({evolution, region, boxes_of(region), start, grid.times, grid.axes, options.tolerance,
                               [&](Discretisation& space, bool is_last) { return initial.state(space, is_last); }},
                              report);
  const double error = std::max(refined.error, initial.error());
  if (error > options.tolerance)
    report.doubt(fmt::format("the solution has not converged: its error may be {:.2g} of its range", error));
  report.note("{}{} steps; the last refinement changed the solution by {:.2g} of its range",
              region.axes.empty()
                  ? ""
                  : fmt::format("{} {} an axis and ", refined.finest.size, region.is_periodic() ? "modes" : "nodes"),
              refined.finest.steps, error);

  Dataset result;
  std::vector<Matrix>& values = refined.finest.values;
  const Matrix first = grid.times[0] == start ? initial.values(Discretisation::grid_points(grid.axes)) : Matrix();
  for (std::size_t c = 0; c < evolution.components.size(); ++c) {
    if (first.size() > 0) values[c].col(0) = first.col(static_cast<Index>(c));
    if (evolution.components[c].axes().empty()) grid.put(result, evolution.components[c].name(), values[c]);
  }
  if (evolution.pressure) {
    set_gauge(evolution, grid, values.back());
    grid.put(result, evolution.pressure->name, values.back());
  }
  join_complex_fields(result, problem.complex_fields);
  return result;
}

}  // namespace backsolve::integrate
