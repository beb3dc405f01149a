#pragma once

#include <backsolve/core/number.hpp>

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

namespace backsolve::inverse {

/// The standard deviations σ of the noise and s of D f, where the user states them.
struct KnownScales {
  std::optional<double> noise;
  std::optional<double> prior;

  [[nodiscard]] bool complete() const { return noise && prior; }
};

struct Scales {
  double noise = 1;
  double weight = 1;       ///< λ = σ² / s², of ‖D f‖² beside ‖g − H f‖².
  bool determined = true;  ///< False if the data fit every weight about as well.

  [[nodiscard]] double prior() const { return noise / std::sqrt(weight); }
};

/// Coefficients of g in a basis where H and D are both diagonal. Each has the variance σ² + s² / ratio.
struct Pool {
  double ratio;  ///< |D|² / |H|²; infinite where H sees nothing.
  double count;
  double energy;  ///< The sum of their squares.
};

enum class Criterion : std::uint8_t {
  likelihood,
  /// The likeliest weight among those that predict the data as well as any: by generalised cross-validation, or with a
  /// known noise by Stein's estimate. Real scenes are no draws from the prior, and are restored best like this.
  prediction,
};

/// The scales that are not known. Weights are tried an eighth of an octave apart, between 2 to the powers `octaves`.
Scales choose_scales(const std::vector<Pool>& pools, const KnownScales& known, Criterion criterion, Interval octaves);

}  // namespace backsolve::inverse
