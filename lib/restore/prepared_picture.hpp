#pragma once

#include <backsolve/inverse/picture_model.hpp>
#include <backsolve/restore/deconvolve.hpp>

#include <map>

namespace backsolve::restore {

/// One item's pictures as the solvers want them: g = (picture − offset) / scale has a spread near 1, which spares the
/// precision, and is zero where it is missing.
template <class T>
struct PreparedPicture {
  Buffer<T> g;
  Indices missing_pixels;
  std::map<std::size_t, T> saturated;  ///< The levels of those among them that are.
  double offset = 0;
  double scale = 1;
  double spread = 0;

  /// `unseen` pixels become zero too. Blur keeps constants, so the mean is set aside if the prior allows: `centred`.
  /// Returns the counts of bad pixels.
  Outcome prepare(const Array& values, const Pictures& pictures, const Indices& unseen, bool centred);

  /// The model's estimate. A saturated pixel is at least as hot as its level, so where the prior would fill a patch
  /// with less, the rim of that patch counts as measured after all.
  inverse::Scales estimate(inverse::PictureModel<T>& model, const inverse::KnownScales& known, const Random& random,
                           std::span<T> f);

  [[nodiscard]] bool is_empty() const { return missing_pixels.size() == g.size(); }
};

/// out = offset + scale · f, within a window of rows that are `width` long.
template <class T>
void copy_window(std::span<const T> f, std::size_t width, numeric::Window window, double offset, double scale,
                 const Array& out);

/// Sets all results to NaN, for a frame without one good pixel.
Outcome empty_frame(std::span<const Array> results);

inline constexpr const char* sharper_remark =
    "the picture is sharper than this blur allows, so more of it counts as noise; a narrower point-spread function may "
    "suit it, or --dead for bad pixels";

}  // namespace backsolve::restore
