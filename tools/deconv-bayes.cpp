#include <backsolve/cli/operator_options.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/learned/learned_prior.hpp>
#include <backsolve/restore/bayes.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool({.name = "deconv-bayes",
                  .summary = "undo blur, noise or a matrix, with a standard deviation for every value",
                  .description = R"(
It finds the posterior mean and standard deviation of f in g = H f + noise, for each frame, frequency or sample g of the input.
The noise is white, and the prior takes f, its gradient or its Laplacian to be white too. Their standard deviations come from
the data unless they are given. H is --psf or --matrix, or else what the input carries from irforward or beamform.

The result keeps the input's name, or is f with --matrix, and has NAME_std, noise_std and prior_std. irinvert carries
NAME_std through to temperature. Temperatures that are marked as apparent or true are deconvolved as radiance, and other numbers as they are.
Dead, saturated and NaN pixels are filled in, with wider error bars.

Around pixels that the smooth prior would leave far from their data, such as a small hot spot on a plain wall, the default method takes
a rougher one. Error bars are still too narrow at sharp edges, and --heavy-tails does better there.)",
                  .examples = {{"True temperatures, sharpened, with error bars",
                                "deconv-bayes photo.jpg --psf gaussian:1.2 | irinvert --emissivity 0.9 --reflected 15C "
                                "| field-plot -o hot.png"},
                               {"Twice the pixels, with edges kept",
                                "deconv-bayes photo.jpg --upsample 2 --psf gaussian:2 --heavy-tails -o fine.h5"},
                               {"Draws from the posterior, with the scales sampled too",
                                "deconv-bayes photo.jpg --psf gaussian:1.2 --method gibbs --samples 400 --keep-samples "
                                "20 -o posterior.h5"},
                               {"The textbook formulas",
                                "deconv-bayes pairs.h5:g --matrix pairs.h5:H --prior identity --noise-std 0.1 "
                                "--prior-std 2 -o posterior.h5"}},
                  .see_also = {"deconv-ista(1)", "irinvert(1)", "backsolve-pictures(7)"}});
  restore::BayesOptions options;
  cli::OperatorArguments forward;
  forward.declare(tool);
  tool.choice<inverse::Derivative>(
      "--prior", inverse::derivative_names, options.prior,
      "What is white. Default: laplacian for pictures, or gradient with --heavy-tails; else identity.");
  tool.option("--noise-std", "VALUE", options.known.noise, parse_positive,
              "In the input's unit, which is counts for a camera's file. Default: from each frame's data.");
  tool.option("--prior-std", "VALUE", options.known.prior, parse_positive,
              "Of f, its differences or its Laplacian. Default: from each frame's data.");
  tool.choice<restore::Inference>("--method", restore::inference_names, options.inference,
                                  "auto is exact where that is cheap, and else within a few per cent. exact factorises "
                                  "whatever it costs. The next three draw samples, "
                                  "and report their effective number and R-hat; gibbs draws the two scales too. "
                                  "variational fits the scales by variational Bayes.");
  tool.flag("--heavy-tails", options.heavy_tails,
            "Make the prior Student's, which keeps edges and spikes. It is variational, and far slower.");
  tool.option(
      "--samples", "N", options.samples, parse_count,
      "Draws of four chains together. Default: from 100 for a large picture to 4000, and four times that for gibbs.");
  tool.option("--keep-samples", "N", options.kept_samples, parse_count,
              "Write so many of them, evenly spread, as NAME_samples.");

  std::string learned_prior;
  tool.option("--learned-prior", "MODEL", learned_prior,
              "Take the mean and the covariances of f and of the noise from this model, which net-train made without "
              "--truth from data like these.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    if (!learned_prior.empty()) {
      if (options.prior || options.known.noise || options.known.prior || options.heavy_tails || options.samples ||
          options.kept_samples > 0 || options.inference != restore::Inference::automatic)
        fail_usage("--learned-prior is the whole prior and method, so the options for those do not apply");
      const auto prior = session.read_file(
          learned_prior, [](const Dataset& model) { return learned::LearnedPrior(model); },
          cli::Session::History::carried);
      return session.write(prior->deconvolve(session.read(), forward.read(session), session.report()));
    }
    options.seed = session.seed();
    const restore::BayesEstimator estimator(options);
    const Dataset input = session.read();
    session.write(restore::deconvolve(input, forward.read(session), estimator, session.report()));
  });
}
