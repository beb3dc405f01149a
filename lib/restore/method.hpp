#pragma once

#include <backsolve/inverse/prior.hpp>
#include <backsolve/inverse/stopping.hpp>
#include <backsolve/restore/items.hpp>

#include <optional>

namespace backsolve::restore {

enum class Solver : std::uint8_t { automatic, ista, fista, admm, working_set };
inline const Names solver_names{"auto", "ista", "fista", "admm", "working-set"};

enum class Precision : std::uint8_t { single, double_precision };
inline const Names precision_names{"single", "double"};

struct Fit {
  inverse::Summary summary;
  double lambda = 0;
  double misfit = 0;  ///< The root mean square of g − H f.
};

/// How to minimise. What is left open is chosen from the problem.
struct Method {
  std::optional<inverse::Prior> prior;
  std::optional<double> lambda;
  Solver solver = Solver::automatic;
  /// Without a tolerance, exactly this many are run.
  std::optional<std::size_t> iterations;
  std::optional<double> tolerance;
  std::optional<Precision> precision;
  Interval bounds;              ///< On each value of f.
  bool as_convolution = false;  ///< Takes a beamformer's point-spread to be the same everywhere.

  /// The user's limits, over the solver's own.
  [[nodiscard]] inverse::Stopping stopping(inverse::Stopping defaults) const;

  /// With the prior and the solver settled; `sparse_solver` serves the pointwise priors. Fails if they do not go
  /// together.
  [[nodiscard]] Method settled(inverse::Prior usual_prior, Solver sparse_solver) const;

  /// Of a settled method.
  [[nodiscard]] std::string title() const;
  /// It has a doubt where the method's own limit cut it short.
  [[nodiscard]] Outcome outcome(const Fit& fit) const;
};

/// One problem with a pointwise prior, by the working set or by (F)ISTA from zero. Unless λ is given, it is
/// cross-validated for l1, and zero for the non-negative prior.
template <class T>
Fit solve_sparse(const inverse::LinearOperator<T>& forward, std::span<const T> g, const Method& method, std::span<T> f);

}  // namespace backsolve::restore
