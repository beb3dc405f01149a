#include <backsolve/cli/tool.hpp>
#include <backsolve/cli/training_options.hpp>
#include <backsolve/learned/apply.hpp>
#include <backsolve/pinn/apply.hpp>
#include <backsolve/pinn/stored_model.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool(
      {.name = "net-apply",
       .summary = "evaluate a trained network",
       .description = R"(
With a model from lista-train or net-train, the input is g, and the result f, in the units of the training's truth. The infrared chain gives temperature,
temperature_std, labels and each class's probability instead. Data of another shape, unit or operator are refused where they say so.
The status is 3 where the result explains the data far worse than in training.

With a model from pinn-train, the input is a table with the model's inputs; with --grid there is none. The result has each field,
beside the table's other columns. Points outside the problem's domain get NaN.

A learned function g comes with the fields, at their values. Given its arguments in place of the coordinates, it comes alone.
g_supported is 1 where the data had arguments nearby, and 0 where g is a guess.)",
       .output = cli::Output::table,
       .examples = {{"Sparse f from a learned solver",
                     "lista-train --matrix pairs.h5:H --iterations 20 | net-apply --model - pairs.h5:g -o estimate.h5"},
                    {"On a grid, with a slope and the residual",
                     "pinn-train -f burgers.pde --tolerance 1e-3 -o pinn.h5 && net-apply --model pinn.h5 "
                     "--grid x=-8:8:0.1,t=0:10:0.5 --derivative u_x --residual -o u.h5"},
                    {"At the rows of a table", "net-apply --model pinn.h5 snapshots.csv -o values.csv"}},
       .see_also = {"lista-train(1)", "net-train(1)", "pinn-train(1)", "backsolve-learned(7)",
                    "backsolve-networks(7)"}});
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

  learned::CameraOptions camera;
  cli::declare_camera(tool, camera);

  return tool.run(argc, argv, [&](cli::Session& session) {
    session.require_points(model, grid.has_value(), "lista-train, net-train or pinn-train");
    const auto read = [](const Dataset& file) -> std::variant<learned::Model, pinn::Model> {
      if (file.attributes.text("model_kind") == learned::model_kind) return learned::read_model(file);
      return pinn::read_model(file);
    };
    const auto either = *session.read_file(model, read, cli::Session::History::carried);
    if (const auto* network = std::get_if<learned::Model>(&either)) {
      if (grid || options.residual || !options.derivatives.empty() || !options.function.empty())
        fail_usage("--grid, --derivative, --residual and --function are for a model from pinn-train");
      return session.write(learned::apply(*network, session.read(), camera, session.report()));
    }
    if (camera.is_given()) fail_usage("--apparent, --units and --reflected are for a model of the infrared chain");
    const auto& stored = std::get<pinn::Model>(either);
    session.write(grid ? at_place("--grid", [&] { return pinn::apply(stored, *grid, options, session.report()); })
                       : pinn::apply(stored, session.read(), options, session.report()));
  });
}
