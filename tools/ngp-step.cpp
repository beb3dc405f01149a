#include <backsolve/cli/problem_options.hpp>
#include <backsolve/physics/step.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool({.name = "ngp-step",
                  .summary = "step an equation from scattered, noisy initial data, and carry the uncertainty",
                  .description = R"(
The equations are those of pde-solve: ordinary, on a line or in the plane, each axis periodic or with conditions at its ends. The
input is a table with the coordinates and the fields, and u_t for an equation of second order. It replaces the initial conditions
of the fields that it has. A column such as u_std is the noise; otherwise that is estimated. If the table has a column t, its first time is the
start, and later rows are measurements that are taken in on the way.

The result is each field and its _std, which includes the error of the steps. It also holds the problem and the last state, so it
can be the input of another run, which goes on from there.

The scheme flow carries a Gaussian process through an accurate solver, and --dt only spaces its output. The others are the numerical Gaussian
processes of M. Raissi: backward-euler, trapezoid in its multistep and its Runge-Kutta form, and gauss-legendre of two stages.)",
                  .examples = {{"From a table of x and u",
                                "ngp-step initial.csv -f burgers.pde --dt 0.01 --to 1 --grid x=-1:1:0.01 -o states.h5"},
                               {"In two parts, with measurements in the second",
                                "ngp-step initial.csv -f burgers.pde --to 0.5 | ngp-step --to 1 --measurements "
                                "snapshots.csv | field-plot -o states.png"}},
                  .see_also = {"pde-solve(1)", "backsolve-equations(5)", "backsolve-evolution(7)"}});
  physics::StepOptions options;
  cli::ProblemArguments problem;
  std::string measurements;
  problem.declare(tool);
  tool.option("--to", "TIME", options.end, parse_number, "The end. Default: that of the range of t.");
  tool.option("--dt", "STEP", options.step, parse_positive, "The time step. Default: a hundredth of the way.");
  tool.choice<physics::StepScheme>("--scheme", physics::step_scheme_names, options.scheme, "Default: flow.");
  tool.option("--grid", "x=FIRST:LAST:STEP,...", options.grid, parse_grid,
              "Where to give the fields. Default: every step, and 256 steps in x or 64 in x and y.");
  tool.option("--measurements", "TABLE", measurements,
              "Take in these rows at their times, or at the end if they have none.");
  tool.option("--tolerance", "SHARE", options.tolerance, parse_positive,
              "The error allowed to the accurate solver, beside a field's range. Default: 1e-4.");
  tool.option("--kernel", "FORMULA", options.kernel,
              "Of a numerical process. Default: nn for a nonlinear equation on a line, else se.");
  tool.option("--points", "N", options.points, parse_count,
              "Its artificial points on each axis. Default: 161 with nn, else 60, and 13 in the plane.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    if (!problem.empty()) options.problem = problem.read(session);
    options.measurements = session.read_file(measurements, std::identity());
    session.write(physics::step_through(session.read(), options, session.report()));
  });
}
