#include <backsolve/cli/problem_options.hpp>
#include <backsolve/integrate/solve_periodic.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool({.name = "pde-solve",
                  .summary = "solve a periodic initial-value problem in one space dimension",
                  .description = R"(
It takes real evolution equations in t and a periodic x: one field or several, of any order in time, with variable
coefficients, sources and fractional derivatives. Each field needs a condition at the first time, and so does each
of its time derivatives below the highest.

The result is each field as (t, x). The method is spectral, with an exponential integrator, and refines space and
time until two solutions agree to the tolerance. If they never do, as at a shock or in long chaos, the status is 3.)",
                  .inputs = cli::Inputs::none,
                  .examples = {{"Viscous Burgers",
                                "pde-solve -e 'u_t + u*u_x = 0.1*u_xx; x in [-8, 8] periodic; t in [0, 10]; u = "
                                "exp(-(x+2)^2) at t = 0' -o burgers.h5"},
                               {"From a file, at chosen points",
                                "pde-solve -f kdv.pde --grid x=-20:20:0.25,t=0:2:0.5 | field-plot -o kdv.png"}},
                  .see_also = {"backsolve-equations(5)", "hpm-identify(1)"}});
  integrate::SolveOptions options;
  cli::ProblemArguments problem;
  problem.declare(tool);
  tool.option("--grid", "x=FIRST:LAST:STEP,t=...", options.grid, parse_grid,
              "Where to give the solution. Default: 256 points in x and 101 in t.");
  tool.option("--tolerance", "SHARE", options.tolerance, parse_positive,
              "The error allowed, beside a field's range. Default: 1e-6.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    session.write(integrate::solve_periodic(equation::parse_problem(problem.read()), options, session.report()));
  });
}
