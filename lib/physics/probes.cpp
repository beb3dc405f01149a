#include <backsolve/core/random.hpp>
#include <backsolve/physics/probes.hpp>

namespace backsolve::physics {
namespace {

/// In standard deviations.
constexpr double distance = 1.5;
/// One direction may happen to move a point by little. This share of its variance steadies the ratio there.
constexpr double steadying_share = 0.05;

}  // namespace

Probes::Probes(const UncertainState& state, const integrate::Stepper& stepper)
    : direction_(state.root.cols()), sides_{stepper, stepper} {
  Random random(0, "probes");
  for (double& sign : direction_) sign = random.uniform() < 0.5 ? -1 : 1;
  sides_[0].state += distance * (state.root * direction_);
  sides_[1].state -= distance * (state.root * direction_);
}

bool Probes::advance_to(double time) { return sides_[0].advance_to(time) && sides_[1].advance_to(time); }

Matrix Probes::responses(const UncertainState& state) const {
  Matrix columns(state.mean.size(), 3);
  columns << state.root * direction_, (sides_[0].state - sides_[1].state) / (2 * distance),
      ((sides_[0].state + sides_[1].state) / 2 - state.mean) / distance;
  return columns;
}

Vector Probes::corrected(const Vector& deviations, const Matrix& responses) {
  const Eigen::ArrayXd variances = deviations.array().square() + 1e-300;
  const Eigen::ArrayXXd squares = responses.array().square();
  const Eigen::ArrayXd steady = steadying_share * variances;
  const Eigen::ArrayXd kept = ((squares.col(1) + steady) / (squares.col(0) + steady)).min(1);
  return (kept * variances + (squares.col(1) - squares.col(0)).max(0) + squares.col(2)).sqrt();
}

}  // namespace backsolve::physics
