#pragma once

#include <backsolve/physics/snapshots.hpp>
#include <backsolve/physics/spectral_prior.hpp>

#include <optional>

namespace backsolve::physics {

/// Readings along one coordinate alone, with no equation: their best prior, and the smoothed weights.
struct PlainFit {
  SpectralPrior prior;
  Vector weights;
  double log_evidence = 0;
};

/// The most modes that a series gets for so many observations.
std::size_t mode_limit(Index points, const integrate::PeriodicBox& box);

/// The least noise that fits may assume, beside the data's spread.
inline constexpr double least_noise = 2e-7;

/// In units of the scale's spread about its mean. Without a `start`, it searches all length scales first.
PlainFit fit_plain(const Readings& readings, const Scale& scale, const integrate::PeriodicBox& box,
                   double noise_floor = least_noise, const std::optional<SpectralPrior>& start = {});

}  // namespace backsolve::physics
