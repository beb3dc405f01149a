#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/core/variable.hpp>
#include <backsolve/inverse/prior.hpp>
#include <backsolve/inverse/stopping.hpp>

#include <functional>
#include <optional>

namespace backsolve::restore {

enum class Solver : std::uint8_t { automatic, ista, fista, admm, working_set };
inline const Names solver_names{"auto", "ista", "fista", "admm", "working-set"};

enum class Precision : std::uint8_t { single, double_precision };
inline const Names precision_names{"single", "double"};

/// How to solve. What is left open is chosen from the problem.
struct Method {
  std::optional<inverse::Prior> prior;
  std::optional<double> lambda;
  Solver solver = Solver::automatic;
  /// Without a tolerance, exactly this many are run.
  std::optional<std::size_t> iterations;
  std::optional<double> tolerance;
  std::optional<Precision> precision;

  /// The user's limits, over the solver's own.
  [[nodiscard]] inverse::Stopping stopping(inverse::Stopping defaults) const;

  /// With the prior and the solver settled; `sparse_solver` serves the pointwise priors. Fails if they do not go
  /// together.
  [[nodiscard]] Method settled(inverse::Prior usual_prior, Solver sparse_solver) const;
};

/// How the solution of one frame, sample or frequency went.
struct Outcome {
  inverse::Summary summary;
  double lambda = 0;
  double misfit = 0;  ///< The root mean square of g − H f.
  bool sharper_than_blur = false;
};

/// Solves item `index` from its data `g` into `f`, which has the result's type.
using ItemSolver = std::function<Outcome(std::size_t index, const Array& g, const Array& f)>;

struct Solutions {
  Variable values;   ///< (item, `size`)
  Variable misfits;  ///< (item)
};

/// The solutions for each row of `data`. Threads take an item each where there are enough, with a solver of their own
/// from `make_solver`. The summary, and a doubt where the method's own limit cut it short, go to the report.
Solutions solve_items(const Variable& data, std::size_t size, Type type, const Method& method,
                      const std::function<ItemSolver()>& make_solver, Report& report);

/// One problem with a pointwise prior, by the working set or by (F)ISTA from zero. Unless λ is given, it is
/// cross-validated for l1, and zero for the non-negative prior.
template <class T>
Outcome solve_sparse(const inverse::LinearOperator<T>& forward, std::span<const T> g, const Method& method,
                     std::span<T> f);

}  // namespace backsolve::restore
