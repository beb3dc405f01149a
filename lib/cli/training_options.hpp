#pragma once

#include <backsolve/cli/checkpoints.hpp>
#include <backsolve/cli/shared_options.hpp>
#include <backsolve/learned/options.hpp>

namespace backsolve::cli {

/// The options that lista-train and net-train share.
class TrainingArguments {
 public:
  /// The pairs and the operator, which come first in the help.
  void declare_problem(Tool& tool);
  void declare_training(Tool& tool);

  /// Reads the files into the options.
  void read(Session& session);
  /// Trains, and writes the model.
  void train(Session& session);

  learned::TrainOptions options;

 private:
  PsfArgument psf_;
  std::string truth_file_;
  std::string matrix_file_;
  std::string map_file_;
  Checkpoints checkpoints_;
};

/// `0=0.95,1=0.3`
std::map<double, double> parse_emissivities(std::string_view text);

/// `--apparent` and `--reflected`, for the infrared chain.
void declare_camera(Tool& tool, learned::CameraOptions& options);

}  // namespace backsolve::cli
