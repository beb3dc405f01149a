#include <backsolve/cli/checkpoints.hpp>
#include <backsolve/cli/problem_options.hpp>
#include <backsolve/nn/perceptron.hpp>
#include <backsolve/pinn/train.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool({.name = "pinn-train",
                  .summary = "solve equations, or find their unknowns, with a physics-informed network",
                  .description = R"(
Without data it solves the problem, which must have all its ranges and conditions. With data, each name without a value is an unknown
coefficient, 'unknown g(u)' is a function to learn, and conditions may be missing. With data and no equation it is a plain fit.
A letter with a range, as in 'k in [1, 2]', is an input of the network, so one training covers all its values.

Data is tables with a column for each coordinate and observed field, or grids with those coordinates. An empty cell is not observed,
and a field may have no column. A column such as u_std gives the rows' relative noise.

Scales, weights, points, the network's size and the windows in time adapt, unless an option sets them. Training ends at the tolerance, when it stalls, or
after a fixed amount of arithmetic, which takes up to a minute on two cores. --max-seconds and --iterations replace that limit.

The result is a model for net-apply, with the table parameter, estimate, std. The status is 3 if it is far from a solution, the equations do not explain
the data, or the data cannot determine a coefficient. SIGINT or SIGTERM ends the training: the status is 3, the best model so far is written unless it would replace a file, and the same command continues from the checkpoint.)",
                  .inputs = cli::Inputs::optional,
                  .output = cli::Output::model,
                  .examples = {{"A forward problem", "pinn-train -f burgers.pde --max-seconds 2 -o pinn.h5"},
                               {"Two coefficients from scattered data",
                                "pinn-train snapshots.csv -e 'u_t + a*u*u_x = b*u_xx' --max-seconds 2 -o fit.h5"},
                               {"A family of solutions, and one of them",
                                "pinn-train -e 'u_t = -k*u; u = 1 at t = 0; t in [0, 1]; k in [0, 2]' --tolerance 1e-5 "
                                "| net-apply --model - --grid t=0:1:0.25,k=0.5 --format csv"}},
                  .see_also = {"net-apply(1)", "backsolve-equations(5)", "backsolve-networks(7)"}});
  cli::ProblemArguments problem;
  problem.declare(tool);
  pinn::TrainOptions options;
  const auto names = [](const std::string& text) { return split(text, ','); };
  tool.option("--x", "NAME,...", options.inputs, names, "The inputs of a plain fit. Default: all other columns.");
  tool.option("--y", "NAME,...", options.targets, names, "Its targets. Default: the last column.");
  tool.option("--max-seconds", "S", options.max_seconds, parse_positive, "Train for this long, or until it stalls.");
  tool.option("--iterations", "N", options.iterations, parse_count, "Take at most so many steps.");
  tool.option("--tolerance", "MISFIT", options.tolerance, parse_positive,
              "Stop at this relative residual on fresh points. Default: 1e-7, or 1e-11 with --max-seconds.");
  tool.option("--layers,--hidden", "WIDTH,...", options.layers, nn::parse_widths,
              "The hidden layers of the fields' network.");
  tool.option("--function-layers", "WIDTH,...", options.function_layers, nn::parse_widths,
              "Those of each unknown function.");
  tool.option("--points", "N", options.points, parse_count, "The points at which a step enforces the equations.");
  tool.option("--windows", "N", options.windows, parse_count,
              "March through so many equal stretches of time, with a network for each.");
  tool.option("--condition-weight", "W", options.condition_weight, parse_positive,
              "Of each condition's relative residual, beside the equations'.");
  tool.option("--data-weight", "W", options.data_weight, parse_positive, "Of the data's, likewise.");
  tool.choice<pinn::Optimiser>("--optimiser,--optimizer", pinn::optimiser_names, options.optimiser,
                               "Default: Levenberg-Marquardt up to 6000 weights, and then L-BFGS.");
  tool.option("--learning-rate", "RATE", options.learning_rate, parse_positive,
              "Adam's first, which halves at each stall. Default: 0.003.");
  cli::Checkpoints checkpoints;
  checkpoints.declare(tool);

  return tool.run(argc, argv, [&](cli::Session& session) {
    const bool is_plain = problem.empty() && !session.inputs().empty();
    if (!is_plain && !(options.inputs.empty() && options.targets.empty()))
      fail_usage("--x and --y are for a fit to data with no equation");
    const auto sources = is_plain ? std::vector<equation::Source>() : problem.read(session);
    options.seed = session.seed();
    const std::vector<Dataset> data = session.read_all();
    checkpoints.finish(session, pinn::train(sources, data, options, checkpoints.begin(session), session.report()));
  });
}
