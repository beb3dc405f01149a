#include <backsolve/cli/problem_options.hpp>
#include <backsolve/integrate/solve.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool({.name = "pde-solve",
                  .summary = "solve an initial-value problem: ordinary, on a line, or in the plane",
                  .description = R"(
It takes evolution equations in t, and in x or x and y: one field or several, real or complex, of any order in time, with
variable coefficients and sources. Each field needs a condition at the first time, and so does each of its time derivatives below
the highest. Each axis is periodic, or has conditions at its ends. Fractional derivatives, and the pressure of a flow with u_x + v_y = 0,
need periodic space.

The result is each field as (t), (t, x) or (t, y, x). Space and time are refined until two solutions agree to the tolerance. If they
never do, as at a shock or in long chaos, the status is 3.)",
                  .inputs = cli::Inputs::none,
                  .examples = {{"Viscous Burgers",
                                "pde-solve -e 'u_t + u*u_x = 0.1*u_xx; x in [-8, 8] periodic; t in [0, 10]; u = "
                                "exp(-(x+2)^2) at t = 0' -o burgers.h5"},
                               {"A rod that is heated at one end",
                                "pde-solve -e 'T_t = 1e-4*T_xx; x in [0, 0.3]; t in [0, 600]; T = 20 at t = 0; T_x = "
                                "-500 at x = 0; T = 20 at x = 0.3' -o rod.h5"},
                               {"From a file, at chosen points",
                                "pde-solve -f kdv.pde --grid x=-20:20:0.25,t=0:2:0.5 | field-plot -o kdv.png"}},
                  .see_also = {"backsolve-equations(5)", "hpm-identify(1)"}});
  integrate::SolveOptions options;
  cli::ProblemArguments problem;
  problem.declare(tool);
  tool.option("--grid", "x=FIRST:LAST:STEP,t=...", options.grid, parse_grid,
              "Where to give the solution. Default: 101 times, and 256 steps in x or 64 in x and y.");
  tool.option("--tolerance", "SHARE", options.tolerance, parse_positive,
              "The error allowed, beside a field's range. Default: 1e-6.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    session.write(integrate::solve(equation::parse_problem(problem.read(session)), options, session.report()));
  });
}
