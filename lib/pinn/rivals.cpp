#include <backsolve/pinn/rivals.hpp>
#include <backsolve/pinn/verdict.hpp>

namespace backsolve::pinn {

std::vector<Rival> find_rivals(Run& run, const Window& start) {
  std::vector<Rival> rivals;
  const Solution& solution = start.solution;
  if (solution.coefficients.size() + std::ssize(solution.networks) < 3) return rivals;  // nothing to trade with
  const double reserve = std::exchange(run.budget.reserve, 0.5);
  const std::size_t iterations = run.iterations;
  for (Index p = 0; p < solution.coefficients.size() && !run.must_stop(); ++p) {
    const Interval bounds = run.task.layout.problem.unknowns[p].bounds;
    const double value = solution.coefficients[p];
    const double shift = (value > -0.1 * solution.coefficient_scales[p] ? 0.7 : -0.7) * solution.coefficient_scales[p];
    std::vector<Window> trial{start};
    const auto moved = [&](double step) { return std::clamp(value + step, bounds.low, bounds.high); };
    trial[0].solution.coefficients[p] = moved(std::abs(moved(shift) - value) > 0.5 * std::abs(shift) ? shift : -shift);
    trial[0].physics_weight = std::min(1.0, start.physics_weight);
    trial[0].damping = std::max(start.damping, 1e-4);
    Trainer trainer(run, trial[0], nullptr);
    if (trainer.data().is_set_by_orthogonality(run.task.layout.problem.unknowns[p].name)) continue;
    trainer.held_coefficient = p;
    trainer.train(1e-4, 4);
    if (trial[0].misfit < 0.03 + 2 * start.misfit) trainer.train(1e-4, 8);
    if (distance_from_solution(run, trial, 0).size < far_distance / 5) rivals.push_back({p, trial[0]});
    run.iterations = iterations;  // these steps do not bring the result on
  }
  run.budget.reserve = reserve;
  return rivals;
}

bool refutes(const Rival& rival, const Task& task, const Solution& estimate, double error, double freedom) {
  const DataTerm data(task, false);
  const Index rows = rival.window.data_rows;
  const Vector ratios = data.misfits(rival.window.solution, rows)
                            .cwiseMax(1e-4)
                            .cwiseQuotient(data.misfits(estimate, rows).cwiseMax(1e-4));
  const double excess = 2 * static_cast<double>(rows) * ratios.array().log().mean();  // of χ²
  const double expected =
      square((rival.window.solution.coefficients - estimate.coefficients)[rival.coefficient] / error) *
      static_cast<double>(rows) / static_cast<double>(task.data_rows());
  return expected > 6 && excess < std::min(0.3 * expected, 16 + 3 * freedom);
}

}  // namespace backsolve::pinn
