#pragma once

#include <backsolve/physics/snapshots.hpp>
#include <backsolve/physics/spectral_prior.hpp>

#include <Eigen/QR>

#include <optional>

namespace backsolve::physics {

/// The weighted values of the first `modes` modes' cosines and sines at a snapshot's points: (point, weight).
Matrix basis_at(const Snapshot& snapshot, const integrate::PeriodicBox& box, std::size_t modes);

/// Takes derivatives of the state to rows of a least-squares problem. A snapshot with far more points than the state
/// has weights is rotated into as many rows as weights, and snapshots on one grid share that rotation.
class Observer {
 public:
  explicit Observer(const integrate::PeriodicBox& box) : box_(box) {}

  /// Rows [E·derivatives, residual] with the same normal equations as those of all the points. `derivatives` is
  /// (weight, unknown).
  Matrix rows(const Snapshot& snapshot, const Matrix& derivatives, const Vector& residual);

 private:
  integrate::PeriodicBox box_;
  const Snapshot* rotated_ = nullptr;
  std::optional<Eigen::HouseholderQR<Matrix>> rotation_;
};

/// A snapshot alone, with no equation: its best prior, and the smoothed weights.
struct PlainFit {
  SpectralPrior prior;
  Vector weights;
  double log_evidence = 0;
};

/// The most modes that a state gets for so many observations.
std::size_t mode_limit(std::size_t points, const integrate::PeriodicBox& box);

/// The least noise that fits may assume, beside the data's spread.
inline constexpr double least_noise = 2e-7;

/// In units of the record's spread about its mean. Without a `start`, it searches all length scales first.
PlainFit fit_plain(const Snapshot& snapshot, const Record& record, const integrate::PeriodicBox& box,
                   double noise_floor = least_noise, const std::optional<SpectralPrior>& start = {});

}  // namespace backsolve::physics
