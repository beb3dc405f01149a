#pragma once

#include <backsolve/inverse/linear_operator.hpp>
#include <backsolve/inverse/psf.hpp>

namespace backsolve::inverse {

struct PictureStatistics {
  double noise = 0;  ///< The standard deviation of white noise in the picture.
  /// The best weight of ‖Δf‖² beside ‖g − H f‖²: the noise's variance over that of the scene's Laplacian.
  double laplacian_weight = 0;
  /// The picture has detail that this blur would have removed. That detail then counts as noise.
  bool sharper_than_blur = false;
};

/// Reads noise and roughness off a picture's cosine spectrum, in which blur and Laplacian are nearly diagonal.
template <class T>
class PictureAnalyser {
 public:
  PictureAnalyser(const LinearOperator<T>& forward, const Optics& optics);

  /// The noise is the robust spread above 0.6 of Nyquist; the weight minimises generalised cross-validation.
  [[nodiscard]] PictureStatistics analyse(std::span<const T> picture) const;

 private:
  void distrust_excess(const std::vector<double>& energy, PictureStatistics& statistics) const;

  numeric::SpectralFilter<T> transform_;
  /// Coefficients are pooled by log(|Laplacian|² / |blur|²), which alone decides how much a weight damps them.
  std::vector<std::uint16_t> pools_;
  std::vector<double> members_;  ///< Of each pool,
  std::vector<double> power_;    ///< and the sum of |blur|² over them.
};

}  // namespace backsolve::inverse
