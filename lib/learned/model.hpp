#pragma once

#include <backsolve/inverse/psf.hpp>
#include <backsolve/inverse/roughness.hpp>
#include <backsolve/nn/training.hpp>

/// Networks whose structure comes from g = H f + noise and from its classical solutions.
namespace backsolve::learned {

// clang-format off
enum class Structure : std::uint8_t {
  shared, steps, free, momentum, analytic, vamp,  // unrolled
  a, bht, htc, feed_forward, residual, fourier, wavelet, encoder_decoder, infrared };
inline const Names structure_names{
  "shared", "steps", "free", "momentum", "analytic", "vamp",
  "a", "bht", "htc", "feed-forward", "residual", "fourier", "wavelet", "encoder-decoder", "infrared"};
// clang-format on
inline constexpr std::size_t unrolled_structures = 6;
constexpr bool is_unrolled(Structure structure) { return structure <= Structure::vamp; }
constexpr bool is_linear_form(Structure structure) { return structure >= Structure::a && structure <= Structure::htc; }

struct Design {
  Structure structure = Structure::shared;
  std::size_t layers = 1;
  std::size_t width = 1;
  bool dense = false;
  bool operator==(const Design&) const = default;
};

/// The operator, and the units in which a network works: g / scale, H / gain, and so f · gain / scale.
struct Problem {
  nn::Tensor matrix;       ///< H / gain. Without it, g and f are pictures, or signals as pictures of one row.
  inverse::Optics optics;  ///< With the scene of the training.
  Shape data_shape;        ///< Of one item.
  Shape result_shape;
  Names result_axes;
  std::string data_units;
  std::string result_units;
  bool is_radiance = false;    ///< The pictures are temperatures, and the network works on their radiance.
  bool is_sound = false;       ///< The matrix is a beamformer's point-spread.
  bool is_scale_free = false;  ///< Each item's root mean square stands in for `scale`.
  bool is_non_negative = false;
  bool is_centred = false;  ///< Each picture's mean is set aside for the Gaussian estimate.
  double scale = 1;
  double gain = 1;

  // The Gaussian estimate, in the network's units.
  inverse::Derivative prior = inverse::Derivative::identity;
  double noise = 0;
  double weight = 1;

  // The classes of the infrared chain.
  std::vector<double> labels;
  std::vector<double> emissivities;

  [[nodiscard]] bool has_matrix() const { return !matrix.empty(); }
  [[nodiscard]] bool is_signals() const { return !has_matrix() && data_shape.size() == 1; }
};

/// The optics for an f of the scene's own extent: an unknown boundary becomes a mirror.
inline inverse::Optics within_scene(inverse::Optics optics) {
  if (optics.boundary == inverse::Boundary::unknown) optics.boundary = inverse::Boundary::reflect;
  return optics;
}

struct Singular;

/// What the weights start from, in the network's units. It is not stored.
struct Starting {
  double lambda = 0;   ///< Of ‖f‖₁.
  double caution = 0;  ///< What is added to HᵀH before it is inverted, over its mean eigenvalue.
  double density = 1;  ///< The share of f that is not zero, with the mean and the variance of that part.
  double mean = 0;
  double variance = 1;
  double error = 1;  ///< The root mean square error of the Gaussian estimate.
  std::function<const Singular&()> singular;
  nn::Tensor centre = {};  ///< The mean of f, which the other networks of a matrix set aside. Zero if empty.
};

struct Network {
  Design design;
  Problem problem;
  Starting starting;
};

struct Model : Network {
  nn::Weights weights;
  nn::LearningCurve curve;
  double start_error = 0;          ///< The mean square, on the held-out pairs.
  double usual_misfit = infinity;  ///< The root mean square of g − H f that few held-out items exceed.
  Interval levels;                 ///< Of the held-out data of the infrared chain.
  std::string digest;              ///< Of the task, for resuming.
  double share_done = 1;
  Group results;  ///< Figures and covariances, which are stored as they are.
};

inline constexpr const char* model_kind = "model-based-network";
Dataset as_dataset(const Model& model);
Model read_model(const Dataset& file);

// Limits, for options and files alike.
inline constexpr std::size_t most_layers = 1000;
inline constexpr std::size_t most_levels = 6;
inline constexpr std::size_t most_width = 8192;
inline constexpr std::size_t most_classes = 32;

}  // namespace backsolve::learned
