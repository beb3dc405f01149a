// The equation language, and what each method makes of a problem before it computes.

#include <backsolve/gp/linear_system.hpp>
#include <backsolve/integrate/region.hpp>
#include <backsolve/pinn/task.hpp>

#include "fuzzing.hpp"

using namespace backsolve;

void try_input(std::string_view input) {
  const std::vector<equation::Source> sources{{"", std::string(input)}};
  const Names columns{"t", "x", "u", "F"};
  const equation::Problem problem = equation::parse_problem(sources, {columns, true});
  unless_refused([&] {
    const integrate::Evolution evolution(problem);
    (void)evolution.compile(evolution.rates);
    integrate::Region(evolution, std::vector(evolution.dimensions, Interval{0, 1})).require_walls(evolution);
  });
  unless_refused([&] { const gp::LinearSystem system(gp::layout_for(sources, columns)); });
  Report report;
  pinn::problem_task(sources, {}, report);
}
