#include <backsolve/cli/training_options.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/learned/train.hpp>

namespace backsolve::cli {

void TrainingArguments::declare_problem(Tool& tool) {
  tool.option("--truth", "FILE", truth_file_, "f, with a row or frame for each of g's.");
  tool.option("--matrix", "FILE", matrix_file_, "H itself, m by n. g is then (sample, m), and f (sample, n).");
  psf_.declare(
      tool,
      "The point-spread function, for stacks of pictures or for signals (sample, value). Default: the input's own.");
  tool.choice<inverse::Boundary>("--boundary", inverse::boundary_names, options.boundary,
                                 "What lies beyond the pictures. Default: the input's own, else unknown.");
  tool.option("--map", "FILE", map_file_,
              "H is the point-spread of this map from beamform, which has one line or band.");
}

void TrainingArguments::declare_training(Tool& tool) {
  tool.option("--max-seconds", "S", options.max_seconds, parse_positive, "Train for this long, or until it stalls.");
  tool.option("--iterations", "N", options.iterations, parse_index,
              "Take at most so many steps. With 0, the model is its classical start.");
  tool.option("--epochs", "N", options.epochs, parse_positive, "Or draw each pair so many times on average.");
  tool.option("--batch", "N", options.batch, parse_count,
              "Pairs in a step. Default: 32 to 128 vectors, or 4 to 8 patches of 64 x 64 pixels.");
  tool.option(
      "--learning-rate", "RATE", options.learning_rate, parse_positive,
      "Adam's highest, relative to each weight's natural size. Default: 0.01, and lower if the training diverges.");
  tool.option("--validation", "SHARE", options.validation, parse_positive,
              "Of the pairs, to hold out. Default: 0.1, but no more than about half a million values.");
  checkpoints_.declare(tool);
}

void TrainingArguments::read(Session& session) {
  options.seed = session.seed();
  if (!session.inputs().empty()) options.data = session.read();
  options.truth = session.read_file(truth_file_, [](const Dataset& file) {
    (void)file.main();  // fails here, with the file's name, if it is ambiguous
    return file;
  });
  options.matrix = session.read_file(matrix_file_, [](const Dataset& file) { return file.main(); });
  options.map = session.read_file(map_file_, std::identity());
  options.psf = psf_.read(session);
}

void TrainingArguments::train(Session& session) {
  checkpoints_.finish(session, learned::train(options, checkpoints_.begin(session), session.report()));
}

std::map<double, double> parse_emissivities(std::string_view text) {
  std::map<double, double> by_label;
  for (const auto& [label, value] : split_assignments(text)) {
    const double emissivity = parse_share_or_zero(value);
    if (emissivity == 0) fail("an emissivity is above 0");
    by_label[parse_number(label)] = emissivity;
  }
  return by_label;
}

void declare_camera(Tool& tool, learned::CameraOptions& options) {
  tool.flag("--apparent", options.is_apparent,
            "For the infrared chain: unmarked temperatures were exported with emissivity 1 and distance 0.");
  tool.option("--units", "C|K|F", options.units, parse_temperature_unit,
              "For the infrared chain: the unit of the input's temperatures, where the file has none.");
  tool.option("--reflected", "TEMPERATURE", options.reflected, parse_temperature,
              "For the infrared chain: of what the surfaces mirror. Default: the input's own, else 20C.");
}

}  // namespace backsolve::cli
