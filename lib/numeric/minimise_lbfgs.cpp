#include <backsolve/numeric/minimise.hpp>

#include <nlopt.h>

#include <exception>
#include <memory>

namespace backsolve::numeric {
namespace {

constexpr std::size_t patience = 20;
constexpr unsigned remembered_steps = 20;

struct Search {
  const Objective& objective;
  const MinimiseOptions& options;
  nlopt_opt optimiser;
  Minimum best;
  double scale = 1;  // of the objective: the first step is as long as the gradient
  std::vector<double> history;
  std::exception_ptr failure;
};

double evaluate(unsigned size, const double* x, double* gradient, void* data) {
  Search& search = *static_cast<Search*>(data);
  Minimum& best = search.best;
  Eigen::Map<Vector> slopes(gradient, size);
  slopes.setZero();
  if (best.converged || search.failure || best.evaluations >= search.options.evaluations) {
    nlopt_force_stop(search.optimiser);
    return infinity;
  }
  try {
    const Vector point = Eigen::Map<const Vector>(x, size);
    const bool is_known = best.evaluations > 0 && point == best.x;
    const Expansion here = is_known ? best : search.objective(point, infinity);
    if (!is_known) ++best.evaluations;
    const bool is_usable = std::isfinite(here.value) && here.gradient.allFinite();
    if (is_usable && best.evaluations == 1) search.scale = 1 / std::max(1.0, 2 * here.gradient.cwiseAbs().maxCoeff());
    if (is_usable && here.value < best.value) best = {here, point, false, best.evaluations};
    search.history.push_back(best.value);
    best.converged = search.history.size() > patience &&
                     search.history[search.history.size() - 1 - patience] - best.value < search.options.tolerance;
    if (!is_usable) return infinity;
    slopes = search.scale * here.gradient;
    return search.scale * here.value;
  } catch (...) {  // it must not rise through C
    search.failure = std::current_exception();
    return infinity;
  }
}

}  // namespace

Minimum minimise_by_lbfgs(const Objective& objective, const Vector& start, const MinimiseOptions& options) {
  const std::unique_ptr<nlopt_opt_s, decltype(&nlopt_destroy)> optimiser(
      nlopt_create(NLOPT_LD_LBFGS, static_cast<unsigned>(start.size())), nlopt_destroy);
  Search search{objective, options, optimiser.get(), {}, 1, {}, {}};
  search.best.x = start.cwiseMax(options.low).cwiseMin(options.high);
  nlopt_set_min_objective(optimiser.get(), evaluate, &search);
  nlopt_set_lower_bounds(optimiser.get(), options.low.data());
  nlopt_set_upper_bounds(optimiser.get(), options.high.data());
  nlopt_set_vector_storage(optimiser.get(), remembered_steps);
  // A line search that fails ends a run. Another run from the best point usually goes on.
  for (double before = infinity; !search.best.converged && search.best.evaluations < options.evaluations;) {
    Vector x = search.best.x;
    double value = 0;
    nlopt_optimize(optimiser.get(), x.data(), &value);
    if (search.failure) std::rethrow_exception(search.failure);
    if (!(before - search.best.value > options.tolerance)) search.best.converged = true;
    before = search.best.value;
  }
  return search.best;
}

}  // namespace backsolve::numeric
