#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/grid.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/equation/tokens.hpp>

namespace backsolve::physics {

enum class StepScheme : std::uint8_t { flow, backward_euler, trapezoid, trapezoid_rk, gauss_legendre };
inline const Names step_scheme_names{"flow", "backward-euler", "trapezoid", "trapezoid-rk", "gauss-legendre"};

/// What is left out comes from a state that is continued, or else from the problem.
struct StepOptions {
  std::vector<equation::Source> problem;
  std::optional<StepScheme> scheme;
  std::optional<double> step;
  std::optional<double> end;
  Grid grid;
  std::optional<Dataset> measurements;
  double tolerance = 1e-4;  ///< Of the flow's own error, beside a field's range.
  std::string kernel;       ///< Of a numerical process,
  std::size_t points = 0;   ///< and its artificial points on an axis.
};

/// Each field and its `_std` over time, from scattered data at the first time or from an earlier result, with the last
/// state for going on. Data at later times is taken in on the way.
Dataset step_through(const Dataset& input, const StepOptions& options, Report& report);

}  // namespace backsolve::physics
