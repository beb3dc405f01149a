#pragma once

#include <backsolve/inverse/roughness.hpp>
#include <backsolve/inverse/scales.hpp>

namespace backsolve::inverse {

struct PictureStatistics {
  Scales scales;
  double noise_floor = 0;  ///< The robust spread of the picture above 0.6 of Nyquist.
  /// The picture has detail that this blur would have removed. That detail then counts as noise.
  bool sharper_than_blur = false;
};

/// The noise is taken as at least this share of the noise floor, which may also hold the scene's finest detail.
inline constexpr double least_noise_share = 0.7;

/// Reads noise and roughness off a picture's spectrum, in which blur and prior are nearly diagonal.
template <class T>
class PictureAnalyser {
 public:
  PictureAnalyser(const Optics& optics, Derivative derivative);

  [[nodiscard]] PictureStatistics analyse(std::span<const T> picture, KnownScales known) const;

 private:
  [[nodiscard]] std::span<const T> without_kinks(std::span<const T> picture) const;
  void distrust_excess(const std::vector<double>& energy, PictureStatistics& statistics) const;

  Optics optics_;
  Derivative derivative_;
  OperatorPointer<T> mirrored_;  ///< The optics under a reflecting boundary.
  std::vector<double> fade_down_;
  std::vector<double> fade_across_;
  mutable Buffer<T> scene_;
  mutable Buffer<T> faded_;
  numeric::SpectralFilter<T> transform_;
  /// Coefficients are pooled by log(|D|² / |blur|²), which alone decides how much a weight damps them.
  std::vector<std::uint16_t> pools_;
  std::vector<double> members_;  ///< Of each pool,
  std::vector<double> power_;    ///< and the sum of |blur|² over them.
};

}  // namespace backsolve::inverse
