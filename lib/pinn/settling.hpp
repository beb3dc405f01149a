#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/pinn/formulas.hpp>

namespace backsolve::pinn {

/// Watches the fields settle as the misfit falls. Where errors grow, as in chaos or ahead of an unstable front, a small
/// misfit proves nothing, and the fields go on changing.
class Settling {
 public:
  explicit Settling(const Layout& layout);

  /// For windows that cover the domain and follow on from each other.
  void record(const std::vector<Window>& windows, double misfit);
  /// Says how much the last large fall of the misfit changed the fields, and doubts them if that is much.
  void judge(Report& report) const;

 private:
  struct Stage {
    double misfit;
    Matrix values;
  };

  Formulas fields_;
  Matrix points_;
  Vector scales_;
  std::vector<Stage> stages_;  // the latest, and before it each that had a far lower misfit than the one before
};

}  // namespace backsolve::pinn
