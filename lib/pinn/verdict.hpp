#pragma once

#include <backsolve/pinn/trainer.hpp>

namespace backsolve::pinn {

/// Of the windows that have been trained.
double total_misfit(const std::vector<Window>& windows);

/// Roughly how far a window is from a solution, as a share of the fields' scales.
///
/// The misfit cannot tell: a network that lets a fast oscillation die out has a small one. This takes the mean absolute
/// residuals, which a singular corner hardly moves, and measures an equation's against what it would add up to over
/// the window, or else against the terms that the solution really has.
struct Distance {
  double size = 0;
  std::string worst;  ///< The statement that adds most.
};
inline constexpr double far_distance = 0.05;
Distance distance_from_solution(const Run& run, const std::vector<Window>& windows, std::size_t window);

/// For each observed field, the largest misfit to the data that is taken for noise.
Vector allowed_misfits(const Task& task, const Model& model);

/// Writes the summary, and doubts a result that is far from a solution or from the data.
void give_verdict(const Run& run, const Model& model, double tolerance);

}  // namespace backsolve::pinn
