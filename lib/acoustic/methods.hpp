#pragma once

#include <backsolve/acoustic/steering.hpp>

namespace backsolve::acoustic {

enum class Method : std::uint8_t {
  delay_and_sum,
  functional,
  capon,
  music,
  clean_sc,
  damas,
  orthogonal,
  covariance_fit
};
inline const Names method_names{"delay-and-sum", "functional", "capon",      "music",
                                "clean-sc",      "damas",      "orthogonal", "cmf"};
/// Whether its map holds the sources' own powers, which add up, and not a beam's.
constexpr bool finds_sources(Method method) { return method >= Method::clean_sc; }
/// Whether it needs the cross-spectra whole.
constexpr bool keeps_diagonal(Method method) { return method >= Method::functional && method <= Method::music; }

struct MethodOptions {
  Method kind = Method::delay_and_sum;
  std::optional<std::size_t> iterations;
  std::optional<double> loop_gain;     ///< Of CLEAN-SC.
  std::optional<double> exponent;      ///< γ of functional beamforming.
  std::optional<double> loading;       ///< Of Capon's, as a share of the mean autospectrum.
  std::optional<std::size_t> sources;  ///< For MUSIC and orthogonal beamforming.

  /// Fails on those that are for another method.
  void check() const;
};

/// One line's problem. The lower triangle of `matrix` counts.
struct Line {
  const Beamformer& beamformer;
  std::span<const Point> points;
  double frequency;
  std::span<const std::complex<float>> matrix;
};

/// The maps (line, point) of some lines by any method. Those of delay-and-sum are not clipped.
void map_lines(const Beamformer& beamformer, std::span<const Point> points, std::span<const double> frequencies,
               const Array& matrices, const MethodOptions& options, std::span<float> maps);

// The others, on cross-spectra whose mean autospectrum is one. Each fills its map, which starts at zero.
void clean_sc(const Line& line, const MethodOptions& options, std::span<float> map);
void damas(const Line& line, const MethodOptions& options, std::span<float> map);
void fit_covariance(const Line& line, const MethodOptions& options, std::span<float> map);
/// Functional, Capon's, MUSIC or orthogonal.
void map_by_eigenvalues(const Line& line, const MethodOptions& options, std::span<float> map);

/// gain · vᴴ C v for the line's points.
std::vector<float> quadratic_map(const Line& line, Role role, std::span<const std::complex<float>> matrix);

}  // namespace backsolve::acoustic
