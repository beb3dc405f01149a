#pragma once

#include <backsolve/core/number.hpp>
#include <backsolve/inverse/prior.hpp>
#include <backsolve/inverse/stopping.hpp>

namespace backsolve::inverse {

template <class T>
struct FistaOptions {
  Prior prior = Prior::l1;
  const FilterPrior<T>* filters = nullptr;  ///< Needed unless the prior is pointwise.
  double lambda = 0;
  double norm_squared = 1;  ///< Of the operator; the step is its inverse.
  bool momentum = true;     ///< False gives ISTA.
  Stopping stopping;
  /// If above zero, also stop once ‖g − H f‖² is this small: the noise's share, where stopping early regularises.
  double enough_misfit = 0;
  Interval bounds = {};  ///< On each value of f.
};

/// Minimises ‖g − H f‖² + λ R(f), from the `f` given, by f ← prox(y − α Hᵀ(H y − g)) with the threshold αλ/2. FISTA
/// (Beck and Teboulle, 2009) extrapolates y from the last two f, and restarts whenever that points uphill (O'Donoghue
/// and Candès, 2015).
template <class T>
Summary fista(const LinearOperator<T>& forward, std::span<const T> g, const FistaOptions<T>& options, std::span<T> f);

}  // namespace backsolve::inverse
