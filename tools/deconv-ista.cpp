#include <backsolve/cli/operator_options.hpp>
#include <backsolve/restore/proximal.hpp>

using namespace backsolve;

int main(int argc, char** argv) {
  cli::Tool tool({.name = "deconv-ista",
                  .summary = "undo blur, an array's point-spread or a matrix, by proximal methods",
                  .description = R"(
It minimises ||g - H f||^2 + lambda R(f) for each frame, frequency or sample g of the input. H is --psf or
--matrix, or else what the input carries: the blur and decimation from irforward, or the array's exact point-spread from
beamform. Lambda and the stopping point come from the data unless they are given. Dead, saturated and NaN pixels are filled in.

The result keeps the input's name, or is f with --matrix. Temperatures that are marked as apparent or true are
deconvolved as radiance, and other numbers as they are. A deconvolved sound map holds the power of the source at
each point; field-peaks gathers it into sources.)",
                  .examples = {{"Sharpen a thermal picture",
                                "deconv-ista photo.jpg --psf gaussian:1.2 | irinvert | field-plot -o sharp.png"},
                               {"Denoise a scene of flat parts", "deconv-ista g.tif --prior tv --bounds 0: -o f.tif"},
                               {"Separate the sources of a sound map", "deconv-ista maps.h5 -o sources.h5"},
                               {"Textbook FISTA",
                                "deconv-ista g.tif --psf psf.tif --prior l1 --lambda 0.005 --solver fista --iterations "
                                "500 --boundary periodic -o f.tif"},
                               {"Sparse recovery", "deconv-ista pairs.h5:g --matrix pairs.h5:H -o estimate.h5"}},
                  .see_also = {"deconv-bayes(1)", "irinvert(1)", "beamform(1)", "field-peaks(1)",
                               "backsolve-pictures(7)", "backsolve-methods(7)"}});
  restore::Method method;
  cli::OperatorArguments forward;
  forward.declare(tool);
  tool.choice<inverse::Prior>("--prior", inverse::prior_names, method.prior,
                              "R: the sum of |f|; the same with f >= 0; the sum of the undecimated Daubechies-3 "
                              "details; the sum of each pixel's Hessian norm; "
                              "total variation, the sum of its gradient's. Default: non-negative for sound maps, l1 "
                              "with --matrix, hessian for pictures.");
  tool.option("--bounds", "LOW:HIGH", method.bounds, parse_bounds,
              "Keep f within these values, in the input's unit, which is counts for a camera's file. Either may be "
              "left out, as in 0:.");
  tool.option(
      "--lambda", "WEIGHT", method.lambda, parse_non_negative,
      "Larger is smoother or sparser. Default: from each frame's data; 0 for non-negative, except on sound maps.");
  tool.choice<restore::Solver>(
      "--solver", restore::solver_names, method.solver,
      "fista restarts its momentum. Default: auto, which is admm for wavelet, hessian and tv, the exact "
      "working-set method for matrices and sound maps, and else fista.");
  tool.option("--iterations", "N", method.iterations, parse_count,
              "Run this many, or with --tolerance at most this many.");
  tool.option("--tolerance", "SHARE", method.tolerance, parse_positive,
              "Stop when a step is this small beside the solution. Default: from the noise.");
  tool.choice<restore::Precision>("--precision", restore::precision_names, method.precision,
                                  "Default: double with --matrix or a tiny lambda, else single.");

  tool.flag("--convolution", method.as_convolution,
            "For a map from beamform: take the point-spread of its middle to hold everywhere. That is quicker, and "
            "suits a narrow field of view.");

  return tool.run(argc, argv, [&](cli::Session& session) {
    const Dataset input = session.read();
    session.write(
        restore::deconvolve(input, forward.read(session), restore::ProximalEstimator(method), session.report()));
  });
}
