#include <backsolve/cli/problem_options.hpp>
#include <backsolve/cli/ranks.hpp>
#include <backsolve/gp/fit.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool(
      {.name = "gp-fit",
       .summary = "fit a Gaussian process to a table: plain, multi-fidelity, deep, with an equation, or on big data",
       .description = R"(
It needs no scaling, jitter or starting values. The hyperparameters are reported in the table's units with the
leave-one-out error, and are the model's columns parameter, estimate and std. An empty cell is not observed, and a column
NAME_std is the known noise of NAME.

The kernels are se, matern12, matern32, matern52, rq, periodic, linear and nn, with a length for each input. They combine
with + and *, and brackets after a name list its inputs. Without --kernel the evidence chooses the smoothness, and whether to add
a period.

An equation is linear in its fields, which are columns, as its coordinates are. A field that it holds once and without a
derivative is a forcing. An equation without one is enforced at points of the domain, and so are conditions. Unknown
coefficients get standard errors. The status is 3 if the data cannot determine them, or the equation does not explain the data.

Above 10,000 observations the process is parametric: the rows are distilled into inducing points, in mini-batches, and
none is kept. Such a model reads files larger than memory, and takes more rows later with --update.)",
       .output = cli::Output::model,
       .examples = {{"Fit, and predict",
                     "gp-fit train.csv --y strength -o gp.h5 && gp-predict --model gp.h5 test.csv -o prediction.h5"},
                    {"A trend and a drifting season",
                     "gp-fit train.csv --x age --y strength --kernel 'se + se*periodic' --fix period=365 -o gp.h5"},
                    {"Many cheap runs and a few good ones", "gp-fit runs.csv --y y --fidelity level -o gp.h5"},
                    {"The order of a fractional equation, from the columns x, u and f",
                     "gp-fit observed.csv -e 'D(u, x, alpha) - u = f' -o gp.h5"},
                    {"Big data, and more of it later",
                     "gp-fit train.csv --inducing 512 -o gp.h5 && gp-fit test.csv --update gp.h5 -o gp.h5"}},
       .see_also = {"gp-predict(1)", "backsolve-processes(7)", "backsolve-equations(5)", "backsolve-clusters(7)"}});
  gp::FitOptions options;
  cli::ProblemArguments problem;
  std::string earlier;
  const auto names = [](const std::string& text) { return split(text, ','); };
  tool.option("--y", "NAME,...", options.columns.targets, names,
              "The target, or a column for each level of fidelity, lowest first. Default: the main variable, or the "
              "last column.");
  tool.option("--x", "NAME,...", options.columns.inputs, names, "The inputs. Default: the other columns.");
  tool.option("--kernel", "FORMULA", options.search.kernel,
              "As in 'matern52', or 'se + se*periodic(t)'. Default: chosen by evidence.");
  tool.add({"--fix", "NAME=VALUE,...",
            "Hold parameters, in the table's units. Part of a name stands for all that have it: length, length.x, "
            "se_2.amplitude, noise, mean, rho. Repeat it for more.",
            [&](const std::string& text) {
              for (const auto& assignment : split_assignments(text)) {
                parse_number(assignment.second);
                options.search.fixed.push_back(assignment);
              }
            },
            true});
  tool.option("--fidelity", "NAME", options.columns.fidelity,
              "The column with each row's level; a larger one is better.");
  tool.flag("--deep", options.deep, "Train a network of the inputs with the kernel, for data with jumps.");
  tool.option("--hidden", "WIDTH,...", options.hidden, nn::parse_widths,
              "The hidden layers of that network. Default: one, whose width the evidence chooses.");
  problem.declare(tool);
  tool.option(
      "--points", "N", options.points, parse_count,
      "Where an equation without a forcing is enforced. Default: 120, 450 or 1000, by the number of coordinates.");
  tool.option("--inducing", "M", options.inducing, parse_count,
              "A parametric process, with up to so many points for each level and field. Default for big data: 512.");
  tool.flag("--exact", options.exact, "Exact inference whatever the size: 8 N^2 bytes, and time as N^3.");
  tool.option("--update", "MODEL", earlier,
              "Add the rows to this parametric model. Its hyperparameters stay as they are.");

  cli::Ranks ranks;
  ranks.declare(
      tool,
      "Share the rows of a parametric process among the ranks of mpiexec or srun. The first one writes the model.");

  return ranks.leave(tool.run(argc, argv, [&](cli::Session& session) {
    options.team = ranks.join(session);
    if (!problem.empty()) options.columns.problem = problem.read(session);
    options.search.seed = session.seed();
    options.deep |= !options.hidden.empty();
    session.allow_replacing(earlier);
    const auto earlier_model = session.read_file(earlier, gp::read_model, cli::Session::History::carried);
    const Dataset model = earlier_model ? gp::update(*earlier_model, session.read(), options, session.report())
                                        : gp::fit(session.read(), options, session.report());
    if (options.team.rank == 0) return session.write(model);
    session.report() = {};
  }));
}
