#pragma once

#include <backsolve/cli/tool.hpp>
#include <backsolve/nn/surroundings.hpp>

namespace backsolve::cli {

/// `--checkpoint`, `--resume` and a clean stop at a signal, which every tool that trains has.
class Checkpoints {
 public:
  void declare(Tool& tool);

  /// Fails at once if the named checkpoint cannot be written. From now on, SIGINT and SIGTERM only ask the training to
  /// end; a later one ends the process.
  nn::Surroundings begin(Session& session);
  /// Writes the result. The checkpoint then goes. An interrupted run keeps it, and replaces no earlier result.
  void finish(Session& session, const Dataset& model) const;

 private:
  std::string path_;
  std::string resumed_;
};

}  // namespace backsolve::cli
