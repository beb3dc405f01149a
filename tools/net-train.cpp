#include <backsolve/cli/training_options.hpp>
#include <backsolve/core/error.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool({.name = "net-train",
                  .summary = "train a network that starts as a classical solution",
                  .description = R"(
It learns f from g = H f + noise. The input is g, and --truth is f: stacks of pictures, signals (sample, value), or vectors with --matrix.
With a matrix the network is dense. Otherwise it is convolutional, and applies to pictures of any size. A camera's signal is turned into the truth's temperatures first.

a, bht and htc are A g, B H'g and H'C g, and start as the posterior mean of deconv-bayes. feed-forward and residual start as the identity.
fourier learns a mask on the Wiener filter, wavelet the shrinkage of each band, and encoder-decoder a correction to the posterior mean.
infrared denoises, deconvolves and segments a camera's pictures, and finds temperatures with each class's emissivity.

Without --truth the loss is the misfit of H f plus the prior term, and the model gains the covariances of f and of the noise for deconv-bayes --learned-prior.

Training ends when the held-out loss stalls, or after a fixed amount of arithmetic, which takes about a minute on two cores. --max-seconds, --iterations and --epochs replace that limit.
The pairs need not fit into memory. The result is a model for net-apply, and field-plot draws its learning curve. The status is 3 if the training diverges or a signal ends it; the same command then continues from the checkpoint.)",
                  .output = cli::Output::model,
                  .examples = {{"Sharpen a camera's pictures",
                                "field-synth --count 40 --size 64x64 -o scenes.h5 && irforward scenes.h5 --psf "
                                "gaussian:1.5 --noise 0.05 | net-train --truth scenes.h5 --max-seconds 1 -o net.h5"},
                               {"Labels and true temperatures",
                                "field-synth --kind machinery --count 40 --size 64x64 -o parts.h5 && irforward "
                                "parts.h5 --psf gaussian:1.2 --noise 0.05 | "
                                "net-train --truth parts.h5 --structure infrared --max-seconds 1 -o chain.h5"},
                               {"Without truth, and its covariances as a prior",
                                "net-train pairs.h5:g --matrix pairs.h5:H --iterations 50 -o prior.h5 && deconv-bayes "
                                "pairs.h5:g --matrix pairs.h5:H --learned-prior prior.h5 -o posterior.h5"}},
                  .see_also = {"net-apply(1)", "lista-train(1)", "deconv-bayes(1)", "backsolve-learned(7)"}});
  cli::TrainingArguments training;
  learned::TrainOptions& options = training.options;
  training.declare_problem(tool);
  tool.option("--upsample", "N", options.upsample, parse_count,
              "f has pixels N times as fine as g's. --psf is then in those. Default: the input's own.");
  const Names structures(learned::structure_names.begin() + learned::unrolled_structures,
                         learned::structure_names.end());
  tool.option(
      "--structure", join(structures, "|"), options.structure,
      [&](const std::string& text) {
        return static_cast<learned::Structure>(learned::unrolled_structures + choice_index(text, structures));
      },
      "Default: encoder-decoder, or a with a matrix.");
  tool.flag("--dense", options.dense, "Dense layers for pictures too, which ties the network to their size.");
  tool.option("--layers", "N", options.layers, parse_count,
              "Of feed-forward and residual (6, or 1 if dense), or the levels of the others (3, or 2 if dense).");
  tool.option("--width", "N", options.width, parse_count,
              "Channels, in multiples of 16 (32); units of a dense layer; the side of the kernel of a, bht and htc "
              "(15), or of the Fourier mask (16).");
  tool.choice<inverse::Derivative>("--prior", inverse::derivative_names, options.prior,
                                   "Of the posterior mean. Default: the best for the pairs, else as in deconv-bayes.");
  tool.option("--noise-std", "VALUE", options.known.noise, parse_positive,
              "As in deconv-bayes. Default: from the data.");
  tool.option("--prior-std", "VALUE", options.known.prior, parse_positive, "Likewise.");
  std::string labels;
  tool.option("--labels", "FILE", labels,
              "For the infrared chain: the class of each pixel of the truth, as whole numbers. Default: the variable "
              "labels beside it.");
  tool.option("--emissivity", "LABEL=NUMBER,...", options.emissivities, cli::parse_emissivities,
              "Of those classes. Default: what fits the pairs.");
  cli::declare_camera(tool, options.camera);
  training.declare_training(tool);

  return tool.run(argc, argv, [&](cli::Session& session) {
    const bool is_chain = options.structure == learned::Structure::infrared;
    if (!labels.empty() && !is_chain) fail_usage("--labels is for --structure infrared");
    training.read(session);
    options.labels = session.read_file(labels, [](const Dataset& file) { return file.main(); });
    if (is_chain && !options.labels && options.truth && options.truth->find("labels") != nullptr)
      options.labels = options.truth->at("labels");
    training.train(session);
  });
}
