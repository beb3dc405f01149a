#include <backsolve/cli/tool.hpp>
#include <backsolve/pinn/apply.hpp>
#include <backsolve/pinn/stored_model.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool({.name = "net-apply",
                  .summary = "evaluate a trained network",
                  .description = R"(
The model is from pinn-train. The input is a table with the model's inputs; with --grid there is none. The result has each field,
beside the table's other columns. Points outside the problem's domain get NaN.

A learned function g comes with the fields, at their values. Given its arguments in place of the coordinates, it comes alone.
g_supported is 1 where the data had arguments nearby, and 0 where g is a guess.)",
                  .output = cli::Output::table,
                  .examples = {{"On a grid, with a slope and the residual",
                                "pinn-train -f burgers.pde --tolerance 1e-3 -o pinn.h5 && net-apply --model pinn.h5 "
                                "--grid x=-8:8:0.1,t=0:10:0.5 --derivative u_x --residual -o u.h5"},
                               {"At the rows of a table", "net-apply --model pinn.h5 snapshots.csv -o values.csv"}},
                  .see_also = {"pinn-train(1)", "backsolve-networks(7)"}});
  pinn::ApplyOptions options;
  std::string model;
  std::optional<Grid> grid;
  tool.option("--model", "FILE", model, "The trained network; - is standard input.");
  tool.option("--grid", "NAME=FIRST:LAST:STEP,...", grid, parse_grid,
              "Evaluate on this grid of all the inputs, or of a function's arguments.");
  tool.list("--derivative", "NAME", options.derivatives, std::identity(),
            "Add a derivative, such as u_xx, or g_u of a learned function; x,x gives that of every field. Repeat it "
            "for more.");
  tool.flag("--residual", options.residual,
            "Add each equation's left side minus its right: residual, or residual_1 and so on.");
  tool.option("--function", "NAME", options.function,
              "Give this learned function alone, at the columns of its arguments.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    session.require_points(model, grid.has_value(), "pinn-train");
    const pinn::Model stored = *session.read_file(model, pinn::read_model, cli::Session::History::carried);
    session.write(grid ? at_place("--grid", [&] { return pinn::apply(stored, *grid, options, session.report()); })
                       : pinn::apply(stored, session.read(), options, session.report()));
  });
}
