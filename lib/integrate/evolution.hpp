#pragma once

#include <backsolve/equation/evaluator.hpp>
#include <backsolve/equation/problem.hpp>

#include <complex>

namespace backsolve::integrate {

/// A derivative in x of one component, of whole or fractional order.
struct Jet {
  equation::Expression leaf;
  std::size_t component = 0;
  double order = 0;              ///< The power of ik.
  double even_order = 0;         ///< The power of |k|, from `fraclap`.
  bool has_fixed_slope = false;  ///< Whether its own component's rate is linear in it, with a constant factor.

  [[nodiscard]] std::complex<double> symbol(double wavenumber) const;
};

/// Real equations in t and x, solved for their time derivatives:
///
///     (1 + Σ m_j ∂xʲ) ∂t u_c = F_c(jets, x, t, λ)
///
/// A field with higher time derivatives becomes several components. Fails, naming the cause, on a problem that has no
/// such form.
struct Evolution {
  explicit Evolution(const equation::Problem& problem);

  equation::Expressions components;  ///< `u`, `u_t`, ...
  equation::Expressions rates;       ///< F
  std::vector<Jet> jets;
  std::vector<Jet> mass_jets;          ///< The ∂xʲ on the left,
  equation::Expressions mass_factors;  ///< and their m_j.
  equation::Expressions coefficients;  ///< λ, in the order of the problem's unknowns.

  /// Evaluators take the arrays (jets..., x) and the scalars (λ..., t).
  [[nodiscard]] equation::Evaluator compile(const equation::Expressions& formulas) const;
};

}  // namespace backsolve::integrate
