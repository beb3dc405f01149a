#include <backsolve/cli/problem_options.hpp>
#include <backsolve/physics/identify.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool(
      {.name = "hpm-identify",
       .summary = "estimate the coefficients of an equation from snapshots, with standard errors",
       .description = R"(
The equations are evolution equations: ordinary, on a line or in the plane, one or several, real or complex, of any order in time.
Each name without a value is an unknown coefficient. It needs no starting guess, at any scale of units.

The input is a table with a column for t, each coordinate and each field, or a grid with those coordinates: two or more times,
at any points, with noise. An empty cell is not observed, and a field may have no column at all. A complex h is the columns h_re and h_im.
A column such as u_std gives the rows' relative noise. Several inputs, or a column experiment, are runs that share the coefficients.

The scheme flow integrates the equations accurately through the whole record. It takes measured inputs and conditions on the ends of
x. Ends without one are estimated; declare 'x in [A, B] periodic' if that is so. The schemes midpoint and backward-euler are the hidden physics
models of M. Raissi, on pairs of snapshots. In the plane midpoint is the default, and a flow with u_x + v_y = 0 gets its pressure too.

The result is the table parameter, estimate, std, whose errors include the time step's. The status is 3 if the equations do not
explain the data, or the data cannot tell coefficients apart.)",
       .inputs = cli::Inputs::many,
       .output = cli::Output::table,
       .examples =
           {{"From scattered snapshots", "hpm-identify snapshots.csv -e 'u_t + a*u*u_x = b*u_xx' -o coefficients.h5"},
            {"With the smoothed field, by one step of backward Euler",
             "hpm-identify snapshots.csv -e 'u_t + a*u*u_x = b*u_xx' --scheme backward-euler --smooth -o fit.h5"},
            {"From a whole record in a MATLAB file",
             "field-convert burgers.mat:usol --axes x,t --rename usol=u | hpm-identify -e "
             "'u_t + a*u*u_x = b*u_xx' --format csv"}},
       .see_also = {"backsolve-equations(5)", "pde-solve(1)", "backsolve-evolution(7)"}});
  cli::ProblemArguments problem;
  problem.declare(tool);
  physics::IdentifyOptions options;
  tool.choice<physics::IdentifyScheme>("--scheme", physics::identify_scheme_names, options.scheme,
                                       "Default: the first of these that the problem allows.");
  tool.option("--experiment", "NAME", options.experiment,
              "The column that tells runs apart. Default: experiment, if there is one.");
  tool.flag("--smooth", options.smooth,
            "Add each field and its _std, at the times of the data. For text, use field-convert FILE.h5:u afterwards.");
  tool.option("--grid", "x=FIRST:LAST:STEP,...", options.grid, parse_grid, "The same, at these places or times.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    const auto sources = problem.read(session);
    options.smooth |= !options.grid.axes.empty();
    session.write(physics::identify(session.read_all(), sources, options, session.report()));
  });
}
