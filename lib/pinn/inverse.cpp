#include <backsolve/equation/coefficients.hpp>
#include <backsolve/pinn/inverse.hpp>
#include <backsolve/pinn/rivals.hpp>
#include <backsolve/pinn/verdict.hpp>

#include <Eigen/LU>

namespace backsolve::pinn {
namespace {

constexpr Index most_weights_for_errors = 8000;

struct Errors {
  Vector reported;
  // These three also allow for equations that hold only as well as they weigh.
  Vector joint;
  Vector alone;  ///< Were the other coefficients known.
  Vector loose;  ///< With a hundredth of the decay.
};

bool has_errors(const Solution& solution) {
  return solution.coefficients.size() > 0 && solution.size() <= most_weights_for_errors;
}

/// From the curvature of the loss, with the noise that the residuals show. With M = JᵀJ + decay and z = M⁻¹e,
/// a coefficient's variance is σ² (|J z|² over the data's rows + zᵀ decay z).
Errors standard_errors(const Run& run, Trainer& trainer, const Window& window) {
  const Solution& solution = window.solution;
  const Index count = solution.coefficients.size();
  const Vector unknown = Vector::Constant(count, missing);
  if (!has_errors(solution)) return {unknown, unknown, unknown, unknown};
  Loss loss = trainer.loss_at_best();
  numeric::UpperMatrix gram(solution.size());
  numeric::UpperMatrix factor = gram;
  const double reserve = std::exchange(run.budget.reserve, -infinity);
  loss.add_gram(solution.variables(), gram);
  run.budget.reserve = reserve;
  const auto rows = static_cast<double>(window.data_rows);
  const double freedom = std::max(trainer.freedom(), static_cast<double>(count));
  const double variance = (trainer.best().data + trainer.best().physics) / std::max(rows - freedom, 1.0);
  double largest = 0;
  for (std::size_t i = 0; i < gram.size(); ++i) largest = std::max(largest, gram.view()(i, i));

  const auto responses = [&](double share) -> Matrix {
    Vector shift = share * (loss.decay.array() + 1e-13 * largest);
    for (int attempt = 0; !factor.factor(gram, shift); ++attempt) {
      if (attempt == 20) return Matrix::Constant(solution.size(), count, missing);
      shift *= 3;
    }
    Matrix all(solution.size(), count);
    for (Index p = 0; p < count; ++p)
      all.col(p) = factor.solve(Vector::Unit(solution.size(), solution.size() - count + p));
    return all;
  };
  const Matrix usual = responses(1);
  const Vector x = solution.variables();
  Vector reported(count);
  for (Index p = 0; p < count; ++p) {
    const Vector step = 1e-5 * usual.col(p).normalized();
    const Vector change = (loss.residuals(x + step) - loss.residuals(x - step)) * (usual.col(p).norm() / 2e-5);
    reported[p] =
        change.head(loss.start_of(run.task.data.size())).squaredNorm() + loss.decay.dot(usual.col(p).cwiseAbs2());
  }
  const auto in_units = [&](const Vector& shares) -> Vector {
    return (variance * shares).cwiseSqrt().cwiseProduct(solution.coefficient_scales);
  };
  // Residuals that neighbours share are fewer than they seem.
  const double correlation = std::min(trainer.correlation(), 0.9);
  return {in_units(reported * (1 + correlation) / (1 - correlation)), in_units(usual.bottomRows(count).diagonal()),
          in_units(usual.bottomRows(count).inverse().diagonal().cwiseInverse()),
          in_units(responses(0.01).bottomRows(count).diagonal())};
}

}  // namespace

void solve_with_data(Run& run, Model& model, double tolerance) {
  Window& window = model.windows[0];
  const Solution& solution = window.solution;
  const std::vector<Rival> rivals = find_rivals(run, window);
  Trainer trainer(run, window, nullptr);
  Errors errors;
  std::vector<Vector> history;
  const std::function<void()> outer = run.after_round;
  run.after_round = [&] {
    history.push_back(solution.coefficients);
    // The errors take about two steps of Levenberg-Marquardt.
    const auto size = static_cast<double>(solution.size());
    const auto rows =
        static_cast<double>(window.data_rows + window.points * std::ssize(model.layout.problem.equations));
    if (has_errors(solution)) run.budget.set_aside(2 * square(size) * (rows + size));
    outer();
  };
  const Index most_weights =
      std::min(most_adapted_weights, model.layout.text.empty() ? 400 + 2 * run.task.data_rows() : most_adapted_weights);
  double last = infinity;
  int strains = 0;
  for (Vector before = solution.coefficients;; before = solution.coefficients) {
    const Trainer::Outcome outcome = trainer.train(tolerance);
    errors = standard_errors(run, trainer, window);
    if (outcome != Trainer::Outcome::stalled) break;
    if (trainer.take_more_data()) continue;
    if (distance_from_solution(run, model.windows, 0).size > 0.005 && trainer.stress_equations()) {
      if (trainer.best().physics > 0.3 * trainer.best().data && ++strains % 2 == 0) trainer.widen(most_weights);
      continue;
    }
    const bool has_moved = ((solution.coefficients - before).cwiseAbs().array() > 0.3 * errors.reported.array()).any();
    const double cost = trainer.best().data + trainer.best().physics;
    if (cost > 0.9 * std::exchange(last, cost) && !has_moved) break;
    if (!trainer.widen(most_weights) && !has_moved) break;
  }
  run.after_round = outer;

  equation::Estimates estimates{{}, solution.coefficients, errors.joint};
  for (const equation::Unknown& unknown : model.layout.problem.unknowns) estimates.names.push_back(unknown.name);
  for (Index p = 0; p < errors.joint.size(); ++p) {
    // The decay alone holds a coefficient whose error grows as that fades. A small value with a larger error is a
    // finding, unless the error would change the equations themselves.
    const double harmless = std::max(std::abs(solution.coefficients[p]), 0.3 * solution.coefficient_scales[p]);
    if (has_errors(solution) && !(errors.loose[p] <= 5 * errors.joint[p] && errors.reported[p] < harmless))
      estimates.errors[p] = infinity;
  }
  for (const Rival& rival : rivals) {
    if (refutes(rival, run.task, solution, errors.reported[rival.coefficient], trainer.freedom()))
      estimates.errors[rival.coefficient] = infinity;
  }
  if (has_errors(solution)) estimates.check_separation(errors.alone, run.report);
  // What the estimates still moved in the last rounds is an error too.
  const Vector drift = solution.coefficients - history[history.size() - std::min<std::size_t>(history.size(), 9)];
  model.errors =
      estimates.errors.array().isInf().select(infinity, (errors.reported.cwiseAbs2() + drift.cwiseAbs2()).cwiseSqrt());

  if (!has_errors(solution) && !estimates.names.empty())
    run.report.note("the standard errors need a network of at most {} weights", most_weights_for_errors);
  if (!trainer.data().orthogonal_pairs().empty())
    run.report.note("orthogonal over the data: {}", join(trainer.data().orthogonal_pairs()));
}

}  // namespace backsolve::pinn
