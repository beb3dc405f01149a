#pragma once

#include <backsolve/integrate/discretisation.hpp>

namespace backsolve::integrate {

/// Formulas in space for each component at the first time.
class InitialState {
 public:
  /// On a periodic line it finds their Fourier modes on ever finer grids, so that a jump or a narrow peak is not
  /// aliased.
  InitialState(const equation::Expressions& formulas, double time, const Region& region, double tolerance);

  /// (point, component). Fails where a value is not finite.
  [[nodiscard]] Matrix values(const Matrix& points) const;
  /// Nothing if the discretisation misses much of it, unless it is `forced`.
  [[nodiscard]] std::optional<Vector> state(Discretisation& space, bool forced) const;
  /// Of the modes, beside a component's range.
  [[nodiscard]] double error() const { return error_; }

 private:
  void find_spectra(double tolerance);

  equation::Expressions formulas_;
  Index components_;
  double time_;
  const Region& region_;
  std::vector<Modes> spectra_;
  double error_ = 0;
};

}  // namespace backsolve::integrate
