#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/inverse/fista.hpp>
#include <backsolve/inverse/working_set.hpp>
#include <backsolve/restore/method.hpp>

namespace backsolve::restore {
using inverse::Prior;
using inverse::Termination;

inverse::Stopping Method::stopping(inverse::Stopping defaults) const {
  return {iterations.value_or(defaults.iterations), tolerance.value_or(iterations ? 0 : defaults.tolerance),
          tolerance ? SIZE_MAX : defaults.patience, defaults.noise};
}

Method Method::settled(Prior usual_prior, Solver sparse_solver) const {
  Method method = *this;
  method.prior = prior.value_or(usual_prior);
  const bool pointwise = is_pointwise(*method.prior);
  const bool is_bounded = std::isfinite(bounds.low) || std::isfinite(bounds.high);
  if (is_bounded && solver == Solver::working_set) fail_usage("--solver working-set does not handle --bounds");
  if (method.prior == Prior::non_negative && bounds.high < 0)
    fail_usage("--bounds leaves no value that is not negative");
  if (solver == Solver::automatic)
    method.solver = pointwise ? (is_bounded ? Solver::fista : sparse_solver) : Solver::admm;
  if (method.solver == (pointwise ? Solver::admm : Solver::working_set)) {
    fail_usage("--solver {} does not handle the {} prior", choice_name(solver, solver_names),
               choice_name(*method.prior, inverse::prior_names));
  }
  return method;
}

std::string Method::title() const {
  return fmt::format("{} prior, {}", choice_name(*prior, inverse::prior_names), choice_name(solver, solver_names));
}

Outcome Method::outcome(const Fit& fit) const {
  Outcome result{
      {{"lambda", fit.lambda}, {"iterations", static_cast<double>(fit.summary.iterations)}, {"misfit", fit.misfit}}};
  if (fit.summary.termination == Termination::diverged)
    result.doubts.emplace_back("the deconvolution diverged; try --precision double");
  if (fit.summary.termination == Termination::iteration_limit && !iterations)
    result.doubts.push_back(fmt::format(
        "the deconvolution did not converge in {} iterations; raise --lambda or --iterations", fit.summary.iterations));
  return result;
}

template <class T>
Fit solve_sparse(const inverse::LinearOperator<T>& forward, std::span<const T> g, const Method& method,
                 std::span<T> f) {
  constexpr bool single = std::is_same_v<T, float>;
  const Prior prior = method.prior.value_or(Prior::l1);
  Fit fit;
  inverse::WorkingSet<T> working_set(forward, g, prior == Prior::non_negative);
  if (method.lambda || prior == Prior::l1) fit.lambda = method.lambda ? *method.lambda : working_set.cross_validate();
  if (method.solver == Solver::working_set) {
    fit.summary = working_set.solve(fit.lambda, method.stopping({2000, single ? 1e-6 : 1e-11}));
    working_set.copy_solution(f);
  } else {
    std::ranges::fill(f, 0);
    const double norm = std::max<double>(forward.norm_squared(), std::numeric_limits<T>::min());
    fit.summary = inverse::fista<T>(forward, g,
                                    {prior, nullptr, fit.lambda, norm, method.solver == Solver::fista,
                                     method.stopping({50000, single ? 1e-6 : 1e-9}), 0, method.bounds},
                                    f);
  }
  fit.misfit = std::sqrt(inverse::misfit<T>(forward, f, g) / static_cast<double>(g.size()));
  return fit;
}

template Fit solve_sparse(const inverse::LinearOperator<float>&, std::span<const float>, const Method&,
                          std::span<float>);
template Fit solve_sparse(const inverse::LinearOperator<double>&, std::span<const double>, const Method&,
                          std::span<double>);

}  // namespace backsolve::restore
