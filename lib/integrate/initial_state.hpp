#pragma once

#include <backsolve/equation/evaluator.hpp>
#include <backsolve/integrate/periodic_box.hpp>

namespace backsolve::integrate {

/// Formulas in x for each component at the first time.
class InitialState {
 public:
  /// Finds their Fourier modes on ever finer grids, so that a jump or a narrow peak is not aliased or missed.
  InitialState(const equation::Expressions& formulas, double time, const PeriodicBox& box, double tolerance);

  /// (component, point). Fails where a value is not finite.
  [[nodiscard]] std::vector<Buffer<double>> values(std::vector<double> positions) const;
  /// (component, mode)
  [[nodiscard]] Modes state(std::size_t modes) const;
  /// Whether so many modes hold nearly all of its variance.
  [[nodiscard]] bool fits_in(std::size_t modes) const;
  /// Of the modes, beside a component's range.
  [[nodiscard]] double error() const { return error_; }

 private:
  equation::Evaluator formulas_;
  std::size_t components_;
  double time_;
  PeriodicBox box_;
  std::vector<Modes> spectra_;
  double error_ = infinity;
};

}  // namespace backsolve::integrate
