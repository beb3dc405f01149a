#include <backsolve/cli/tool.hpp>
#include <backsolve/gp/predict.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool(
      {.name = "gp-predict",
       .summary = "predict with a model from gp-fit, with error bars",
       .description = R"(
The input is a table with the model's inputs; with --grid there is none. The result has the target, or each field of an
equation, and its _std, beside the table's other columns. It is of the best level of fidelity.

The _std is that of the function itself, and includes the uncertainty of the hyperparameters and coefficients of an exact model.
To compare with new measurements, add their noise with --observed.)",
       .output = cli::Output::table,
       .examples =
           {{"At the rows of a table", "gp-predict --model gp.h5 test.csv --observed -o prediction.csv"},
            {"A curve with its band",
             "gp-fit runs.csv --y y --fidelity level | gp-predict --model - --grid x=0:1:0.01 | field-plot -o fit.png"},
            {"Slopes, and draws from the posterior",
             "gp-predict --model gp.h5 test.csv --derivative age --samples 100 -o draws.h5"}},
       .see_also = {"gp-fit(1)", "backsolve-processes(7)"}});
  gp::PredictOptions options;
  std::string model;
  std::optional<Grid> grid;
  tool.option("--model", "FILE", model, "From gp-fit; - is standard input.");
  tool.option("--grid", "NAME=FIRST:LAST:STEP,...", grid, parse_grid, "Predict on this grid of all the inputs.");
  tool.flag("--observed", options.observed,
            "Include the noise of a measurement in the _std, the covariance and the samples.");
  tool.option("--level", "LEVEL", options.level, "Another level of fidelity: its value, or its column.");
  tool.list(
      "--derivative", "INPUT,...", options.derivatives, [](const std::string& text) { return split(text, ','); },
      "Add a derivative: x gives NAME_x, and x,x gives NAME_xx. Repeat it for more.");
  tool.flag("--covariance", options.covariance, "Add NAME_covariance, between all the points.");
  tool.option("--samples", "N", options.samples, parse_count,
              "Add NAME_sample: so many draws from the joint posterior.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    session.require_points(model, grid.has_value(), "gp-fit");
    options.seed = session.seed();
    const gp::StoredModel stored = *session.read_file(model, gp::read_model, cli::Session::History::carried);
    session.write(grid ? at_place("--grid", [&] { return gp::predict(stored, *grid, options, session.report()); })
                       : gp::predict(stored, session.read(), options, session.report()));
  });
}
