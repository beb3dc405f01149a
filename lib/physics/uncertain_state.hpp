#pragma once

#include <backsolve/integrate/discretisation.hpp>
#include <backsolve/physics/snapshots.hpp>

namespace backsolve::physics {

/// What all the steps of one problem share.
struct StepSetting {
  const integrate::Evolution& evolution;
  const integrate::Region& region;
  std::vector<integrate::PeriodicBox> boxes;  ///< The period of a line; none for a mesh.

  [[nodiscard]] Index components() const { return std::ssize(evolution.components); }
};

/// A Gaussian state: the mean plus the root times standard normal numbers.
struct UncertainState {
  double time = 0;
  std::size_t size = 0;  ///< As for `discretise`.
  std::shared_ptr<integrate::Discretisation> space;
  Vector mean;
  Matrix root;
  Vector noises;  ///< Of each component's last measurements.

  /// Columns of states on another discretisation.
  [[nodiscard]] Matrix carried_to(integrate::Discretisation& other, const Matrix& columns) const;
  void move_to(std::shared_ptr<integrate::Discretisation> other, std::size_t other_size);

  /// Kalman's update. Readings without a `_std` have the noise that suits them best, if they are enough to tell.
  /// False if they contradict the state.
  bool assimilate(const Readings& readings);
};

/// States as values at the nodes, one component after the other, and back.
Matrix at_nodes(integrate::Discretisation& space, const Matrix& states);
Matrix from_nodes(integrate::Discretisation& space, const Matrix& values);

/// A root of the covariance of such values, without the directions that are negligible beside each component's mean.
Matrix compact_root(Matrix covariance, const Vector& mean, Index components);

/// The Gaussian process through the first readings and the walls. A component without readings follows its initial
/// condition.
UncertainState first_state(const StepSetting& setting, const Snapshot& snapshot);

/// The nodes on a wall.
std::vector<Index> wall_nodes(const integrate::Region& region, const integrate::Wall& wall, const Matrix& nodes);

}  // namespace backsolve::physics
