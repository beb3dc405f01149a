#include <backsolve/cli/problem_options.hpp>
#include <backsolve/physics/identify.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool({.name = "hpm-identify",
                  .summary = "estimate the coefficients of an equation from snapshots, with standard errors",
                  .description = R"(
The equation is any real evolution equation of one field in t and x, of first order in time. Each name without a
value is an unknown coefficient. It needs no starting guess, at any scale of units.

The input is a table with the columns t, x and the field, or a grid with those coordinates: two or more snapshots,
at any points, with noise. A column such as u_std gives the rows' relative noise. Conditions in the problem are not
used. Declare 'x in [A, B] periodic' if that is so, which tightens the estimates; otherwise the ends are left open.

The result is the table parameter, estimate, std. The status is 3 if the equation does not explain the data, or the
data cannot tell coefficients apart.)",
                  .output = cli::Output::table,
                  .examples = {{"From scattered snapshots",
                                "hpm-identify snapshots.csv -e 'u_t + a*u*u_x = b*u_xx' -o coefficients.h5"},
                               {"From a whole record in a MATLAB file",
                                "field-convert burgers.mat:usol --axes x,t --rename usol=u | hpm-identify -e "
                                "'u_t + a*u*u_x = b*u_xx' --format csv"}},
                  .see_also = {"backsolve-equations(5)", "pde-solve(1)", "backsolve-methods(7)"}});
  cli::ProblemArguments problem;
  problem.declare(tool);

  return tool.run(argc, argv, [&](cli::Session& session) {
    const auto sources = problem.read();
    session.write(physics::identify(session.read(), sources, session.report()));
  });
}
