#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/frames.hpp>
#include <backsolve/numeric/plane_transform.hpp>

#include <cstdint>
#include <optional>
#include <vector>

namespace backsolve::inverse {

/// What lies beyond a picture's borders.
enum class Boundary : std::uint8_t {
  unknown,   ///< Anything: f is larger than g by the kernel's reach.
  reflect,   ///< The mirror image, with the border pixel repeated.
  periodic,  ///< The opposite side.
  inside,    ///< Nothing: results whose kernel leaves the picture are zero. For priors.
};
inline const Names boundary_names{"unknown", "reflect", "periodic"};

/// A point-spread function of unit sum, centred at floor(n / 2) on each axis.
struct Psf {
  Extent extent{1, 1};
  std::vector<double> values{1};

  /// Sampled at the pixels, out to four standard deviations.
  static Psf gaussian(double sigma);
  /// Scales to unit sum, and drops pairs of outer rows and columns that hold nothing.
  static Psf from_variable(const Variable& variable);

  /// The kernel for a picture: summed over its rows for a picture of one row. Fails if it is the larger one.
  [[nodiscard]] Psf fitted_to(Extent picture) const;

  /// Whether it is its own mirror image on each axis, so that the cosine transform diagonalises it.
  [[nodiscard]] bool is_symmetric() const;

  struct Factors {
    std::vector<double> vertical;
    std::vector<double> horizontal;
  };
  /// If it is an outer product, to single precision.
  [[nodiscard]] std::optional<Factors> factors() const;
};

/// A frame's pixel (r, c) sees what an unshifted frame would see at (r + y, c + x).
struct Shift {
  double x = 0;
  double y = 0;
};

/// The blur and decimation between a scene and its picture: the stages `blur` and `decimation` of a model.
struct Optics {
  std::optional<Psf> psf;
  Boundary boundary = Boundary::unknown;
  std::size_t decimation = 1;  ///< Each pixel is the mean of a square of this side.
  Extent scene;                ///< The last rows and columns may fall short of a square.
  /// If there are any, g is a picture for each.
  std::vector<Shift> shifts = {};
  /// Further rows and columns at the end of an unknown boundary's frame, which no pixel sees.
  Extent spare = {};

  static Optics of(const Dataset& dataset, Extent picture);
  void add_to_model(Dataset& dataset) const;
  static void remove_from_model(Dataset& dataset);

  [[nodiscard]] Extent picture() const { return {scene.rows / decimation, scene.columns / decimation}; }
  [[nodiscard]] std::size_t views() const { return std::max<std::size_t>(1, shifts.size()); }
  [[nodiscard]] Psf kernel() const { return psf.value_or(Psf{}).fitted_to(scene); }
  /// The extent of f, and where the scene lies in it.
  [[nodiscard]] Extent frame() const;
  [[nodiscard]] numeric::Window window() const;
};

}  // namespace backsolve::inverse
