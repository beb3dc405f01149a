#include <backsolve/cli/operator_options.hpp>
#include <backsolve/restore/optics_choice.hpp>

namespace backsolve::cli {

void OperatorArguments::declare(Tool& tool) {
  psf_.may_be_unknown = true;
  psf_.declare(tool,
               "The point-spread function; gaussian alone estimates SIGMA from the picture. Default: the input's own, "
               "else none, which only denoises.");
  tool.choice<inverse::Boundary>("--boundary", inverse::boundary_names, options_.boundary,
                                 "What lies beyond the picture. Default: the input's own, else unknown, which solves "
                                 "for it too and so does not ring.");
  tool.option(
      "--upsample", "N", options_.upsample, parse_count,
      "Solve on pixels N times as fine, of which each measured one is the mean. --psf is then in the fine pixels.");
  tool.option("--shifts", "auto|TABLE", shifts_,
              "Join the frames of a stack, which are shifted views of one scene, into one picture. A table has x and y "
              "in the input's pixels: "
              "a frame's pixel (r, c) shows what an unshifted one has at (r + y, c + x).");
  tool.option("--saturation", "LEVEL", options_.saturation, parse_number,
              "Pixels from this value on are missing, as NaN is. Default: the camera's limit, that of a whole-number "
              "type, or a plateau at the top of a noisy picture.");
  tool.option("--dead", "PICTURE", dead_file_,
              "Pixels where this is not zero are missing, beside those that are found dead.");
  tool.flag("--trust-pixels", options_.trusts_pixels, "Do not look for dead or saturated pixels.");
  tool.option("--matrix", "FILE", matrix_file_, "H itself, m by n. The input is then m values, or (sample, m).");
}

restore::OperatorOptions OperatorArguments::read(Session& session) const {
  restore::OperatorOptions options = options_;
  const auto main_of = [](const Dataset& file) { return file.main(); };
  options.psf = psf_.read(session);
  options.finds_psf = psf_.is_unknown;
  options.matrix = session.read_file(matrix_file_, main_of);
  options.dead = session.read_file(dead_file_, main_of);
  options.finds_shifts = lower_case(shifts_) == "auto";
  if (!options.finds_shifts) options.shifts = session.read_file(shifts_, restore::read_shifts).value_or(options.shifts);
  return options;
}

}  // namespace backsolve::cli
