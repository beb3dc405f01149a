#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/inverse/fista.hpp>
#include <backsolve/inverse/working_set.hpp>
#include <backsolve/restore/method.hpp>

namespace backsolve::restore {
namespace {

using inverse::Prior;
using inverse::Termination;

struct Tally {
  std::vector<ItemSolver> solvers;
  Interval lambda{infinity, 0};
  Interval iterations{infinity, 0};
  Interval misfit{infinity, 0};

  bool sharper_than_blur = false;

  void add(const Outcome& outcome) {
    sharper_than_blur = sharper_than_blur || outcome.sharper_than_blur;
    const auto widen = [](Interval& range, double value) {
      range = {std::min(range.low, value), std::max(range.high, value)};
    };
    widen(lambda, outcome.lambda);
    widen(iterations, static_cast<double>(outcome.summary.iterations));
    widen(misfit, outcome.misfit);
  }
};

std::string describe(const Interval& range) {
  return range.low == range.high ? fmt::format("{:.6g}", range.low)
                                 : fmt::format("{:.4g} to {:.4g}", range.low, range.high);
}

}  // namespace

inverse::Stopping Method::stopping(inverse::Stopping defaults) const {
  return {iterations.value_or(defaults.iterations), tolerance.value_or(iterations ? 0 : defaults.tolerance),
          tolerance ? SIZE_MAX : defaults.patience};
}

Method Method::settled(Prior usual_prior, Solver sparse_solver) const {
  Method method = *this;
  method.prior = prior.value_or(usual_prior);
  const bool pointwise = is_pointwise(*method.prior);
  if (solver == Solver::automatic) method.solver = pointwise ? sparse_solver : Solver::admm;
  if (method.solver == (pointwise ? Solver::admm : Solver::working_set)) {
    fail_usage("--solver {} does not handle the {} prior", choice_name(solver, solver_names),
               choice_name(*method.prior, inverse::prior_names));
  }
  return method;
}

Solutions solve_items(const Variable& data, std::size_t size, Type type, const Method& method,
                      const std::function<ItemSolver()>& make_solver, Report& report) {
  const auto tally = std::make_shared<Tally>();
  const auto compute = [=, &report](std::size_t first, std::size_t count) {
    const Array slab = data.read(first, count);
    require_finite(data, first, slab);
    const Array solutions(type, {count, size});
    std::vector<Outcome> outcomes(count);
    tally->solvers.resize(thread_count());
    // Each thread takes every n-th item, as the effort tends to grow along a spectrum.
    const std::size_t teams = count >= thread_count() ? thread_count() : 1;
    parallel_ranges(teams, 1, [&](Range team) {
      ItemSolver& solver = tally->solvers[team.part];
      if (!solver) solver = make_solver();
      for (std::size_t i = team.begin; i < count; i += teams)
        outcomes[i] = solver(first + i, slab.rows(i, 1), solutions.rows(i, 1));
    });
    const Array misfits(Type::float64, {count});
    for (std::size_t i = 0; i < count; ++i) {
      misfits.values<double>()[i] = outcomes[i].misfit;
      const inverse::Summary& summary = outcomes[i].summary;
      tally->add(outcomes[i]);
      report.detail("{} {}: lambda {:.6g}, {}, misfit {:.4g}", data.axes[0], first + i, outcomes[i].lambda,
                    counted(summary.iterations, "iteration"), outcomes[i].misfit);
      if (summary.termination == Termination::diverged)
        report.doubt("the deconvolution diverged; try --precision double");
      if (summary.termination == Termination::iteration_limit && !method.iterations) {
        report.doubt(fmt::format("the deconvolution did not converge in {} iterations; raise --lambda or --iterations",
                                 summary.iterations));
      }
    }
    return std::vector{solutions, misfits};
  };
  report.note_later([=] {
    return fmt::format("{} prior, lambda {}; {}, {} iterations; rms misfit {}",
                       choice_name(method.prior.value_or(Prior::l1), inverse::prior_names), describe(tally->lambda),
                       choice_name(method.solver, solver_names), describe(tally->iterations), describe(tally->misfit));
  });
  report.note_later([=] {
    return tally->sharper_than_blur ? "the picture is sharper than this blur allows, so lambda was raised; a "
                                      "narrower point-spread function may suit it"
                                    : "";
  });
  const std::vector<SlabReader> readers = joint_readers(2, compute);
  return {{data.name, {data.axes[0], "element"}, {data.rows(), size}, type, data.attributes, readers[0]},
          {"misfit", {data.axes[0]}, {data.rows()}, Type::float64, {}, readers[1]}};
}

template <class T>
Outcome solve_sparse(const inverse::LinearOperator<T>& forward, std::span<const T> g, const Method& method,
                     std::span<T> f) {
  constexpr bool single = std::is_same_v<T, float>;
  const Prior prior = method.prior.value_or(Prior::l1);
  Outcome outcome;
  inverse::WorkingSet<T> working_set(forward, g, prior == Prior::non_negative);
  if (method.lambda || prior == Prior::l1)
    outcome.lambda = method.lambda ? *method.lambda : working_set.cross_validate();
  if (method.solver == Solver::working_set) {
    outcome.summary = working_set.solve(outcome.lambda, method.stopping({2000, single ? 1e-6 : 1e-11}));
    working_set.copy_solution(f);
  } else {
    std::ranges::fill(f, 0);
    const double norm = std::max<double>(forward.norm_squared(), std::numeric_limits<T>::min());
    outcome.summary = inverse::fista<T>(forward, g,
                                        {prior, nullptr, outcome.lambda, norm, method.solver == Solver::fista,
                                         method.stopping({50000, single ? 1e-6 : 1e-9})},
                                        f);
  }
  outcome.misfit = std::sqrt(inverse::misfit<T>(forward, f, g) / static_cast<double>(g.size()));
  return outcome;
}

template Outcome solve_sparse(const inverse::LinearOperator<float>&, std::span<const float>, const Method&,
                              std::span<float>);
template Outcome solve_sparse(const inverse::LinearOperator<double>&, std::span<const double>, const Method&,
                              std::span<double>);

}  // namespace backsolve::restore
