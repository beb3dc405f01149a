#pragma once

#include <backsolve/acoustic/steering.hpp>
#include <backsolve/inverse/bad_pixels.hpp>
#include <backsolve/restore/items.hpp>

/// From a file and the options to its forward operator, and from an estimator's solutions back to a file.
namespace backsolve::restore {

/// What the user says of H. It overrides what the input's model says.
struct OperatorOptions {
  std::optional<Variable> matrix;
  std::optional<inverse::Psf> psf;
  bool finds_psf = false;  ///< A Gaussian, whose width the pictures must tell.
  std::optional<inverse::Boundary> boundary;
  std::optional<std::size_t> upsample;
  /// Either makes the frames of a stack views of one scene.
  bool finds_shifts = false;
  std::vector<inverse::Shift> shifts;
  std::optional<double> saturation;
  std::optional<Variable> dead;  ///< A picture that is not zero at dead pixels.
  bool trusts_pixels = false;    ///< Looks for no bad pixels beyond those.
};

/// Pictures, as values that the optics act on linearly: radiance, where they were temperatures.
struct Pictures {
  inverse::Optics optics;
  inverse::PixelRules rules;
  Type type;  ///< The floating-point type that holds the input.
  bool is_sound = false;
  bool is_radiance = false;
  /// From the input's own units: a value, and a difference.
  std::function<double(double)> level = std::identity();
  double unit = 1;
};

/// The unclipped delay-and-sum maps of single lines.
struct SoundMaps {
  acoustic::Beamformer beamformer;
  acoustic::Points points;
  Shape grid;
  std::vector<double> lines;  ///< (map, line) in hertz, padded with NaN.
  double beam_at_1kHz = 0;    ///< In metres; infinite where no sources are sought between the points.
  double beam_in_coordinates = 0;

  static SoundMaps of(const Dataset& input);
  /// (source, point): the maps at one line of unit sources on these of the points.
  [[nodiscard]] Array point_spreads(std::size_t line, std::span<const std::size_t> sources) const;
  /// Those of the map's variable, for the sources behind it.
  [[nodiscard]] Attributes source_attributes(const Variable& power) const;
};

/// A method, which sets itself up for each kind of operator. It refuses those that it does not override.
class Estimator {
 public:
  virtual ~Estimator() = default;
  [[nodiscard]] virtual ItemJob for_pictures(const Pictures& pictures) const = 0;
  [[nodiscard]] virtual ItemJob for_matrix(const Array& matrix) const;
  [[nodiscard]] virtual ItemJob for_sound(const std::shared_ptr<const SoundMaps>& maps) const;
};

/// Estimates f in g = H f + noise for each frame, sample or frequency of the input. The stages that this undoes leave
/// the model.
Dataset deconvolve(const Dataset& input, const OperatorOptions& options, const Estimator& estimator, Report& report);

// The three kinds of problem.
Dataset deconvolve_pictures(const Dataset& input, const OperatorOptions& options, const Estimator& estimator,
                            Report& report);
Dataset deconvolve_source_maps(const Dataset& input, const Estimator& estimator, Report& report);
Dataset solve_with_matrix(const Dataset& input, const Variable& matrix, const Estimator& estimator, Report& report);

}  // namespace backsolve::restore
