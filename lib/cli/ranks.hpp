#pragma once

#include <backsolve/cli/tool.hpp>
#include <backsolve/core/team.hpp>

namespace backsolve::cli {

/// `--mpi`, with which a tool joins the other processes that mpiexec or srun started.
class Ranks {
 public:
  void declare(Tool& tool, const std::string& help);
  /// Without the option, a team of one. Ranks after the first report no progress.
  Team join(Session& session);
  /// Takes and returns the tool's exit status, once its message is out. A failure ends the whole job.
  [[nodiscard]] int leave(int status) const;

 private:
  bool is_wanted_ = false;
  void (*end_)(int) = nullptr;
};

}  // namespace backsolve::cli
