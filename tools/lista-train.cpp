#include <backsolve/cli/training_options.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool(
      {.name = "lista-train",
       .summary = "train an unrolled solver for sparse f",
       .description = R"(
Each layer is an iteration of a solver for sparse f in g = H f + noise, with learned parts. The input is g, and --truth is f.
Without --truth it makes its own pairs from H, --density and --snr, and the network then serves data of any scale. H is --matrix, --psf or --map,
or what the input carries from beamform or irforward; an input is needed for nothing else then.

shared learns W and W0 in f <- S(W f + W0 g) for all layers, steps only a step and a threshold for each layer, and free a W for each. All three start as ISTA.
momentum is steps with FISTA's momentum learned too. analytic takes a regularised inverse of H in place of its transpose, and vamp passes messages between that inverse and a
Bernoulli-Gaussian denoiser. By default those that stand a chance are trained briefly, and the one that validates best goes on.

Training ends when the held-out error stalls, or after a fixed amount of arithmetic, which takes about a minute on two cores. --max-seconds, --iterations and --epochs replace that limit.
The result is a model for net-apply, and field-plot draws its learning curve. The status is 3 if the training diverges or a signal ends it; the same command then continues from the checkpoint.)",
       .inputs = cli::Inputs::optional,
       .output = cli::Output::model,
       .examples =
           {{"From pairs",
             "lista-train pairs.h5:g --truth pairs.h5:f --matrix pairs.h5:H --layers 16 --max-seconds 1 -o lista.h5"},
            {"For points behind a blur, from the blur alone",
             "lista-train --psf gaussian:1.5 --density 0.01 --snr 30 --max-seconds 1 -o points.h5"}},
       .see_also = {"net-apply(1)", "net-train(1)", "deconv-ista(1)", "backsolve-learned(7)"}});
  cli::TrainingArguments training;
  learned::TrainOptions& options = training.options;
  options.is_unrolled = true;
  training.declare_problem(tool);
  tool.option("--density", "SHARE", options.density, parse_positive,
              "Of the entries of f that are not zero, in pairs that it makes. Default: 0.1, but at most a fifth of m / "
              "n; 0.005 for pictures; four sources for a map.");
  tool.option("--snr", "DB", options.snr, parse_number,
              "Of g over its noise in those pairs. Default: 40, or 25 for a map.");
  tool.choice<learned::Structure>(
      "--structure",
      {learned::structure_names.begin(), learned::structure_names.begin() + learned::unrolled_structures},
      options.structure, "Default: whichever validates best.");
  tool.option("--layers", "N", options.layers, parse_count, "Default: 16.");
  tool.choice<bool>("--prior", {"l1", "non-negative"}, options.is_non_negative,
                    "Whether f may be below zero. Default: as in the truth; without one, only with a matrix.");
  tool.option("--lambda", "WEIGHT", options.lambda, parse_positive,
              "Of the ISTA that it starts as, as in deconv-ista. Default: the best for the pairs.");
  training.declare_training(tool);

  return tool.run(argc, argv, [&](cli::Session& session) {
    training.read(session);
    training.train(session);
  });
}
