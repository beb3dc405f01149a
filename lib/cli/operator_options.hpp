#pragma once

#include <backsolve/cli/shared_options.hpp>
#include <backsolve/restore/deconvolve.hpp>

namespace backsolve::cli {

/// The options that describe H, in the tools that undo it.
class OperatorArguments {
 public:
  void declare(Tool& tool);
  [[nodiscard]] restore::OperatorOptions read(Session& session) const;

 private:
  restore::OperatorOptions options_;
  PsfArgument psf_;
  std::string matrix_file_;
  std::string shifts_;
  std::string dead_file_;
};

}  // namespace backsolve::cli
