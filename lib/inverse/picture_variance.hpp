#pragma once

#include <backsolve/inverse/picture_model.hpp>

/// The diagonal of A⁻¹ for pictures that are too large to factorise.
namespace backsolve::inverse {

/// Exactly, where A⁻¹ is this filter.
template <class T>
void filter_variances(const numeric::SpectralFilter<T>& filter, std::span<const T> gains, Extent frame,
                      std::span<T> diagonal);

/// Within the scene, where no pixel is missing. Away from the borders the variance repeats from pixel to pixel, so it
/// is that of a miniature picture, where a few points are solved for: those under one pixel in the middle, a line
/// inwards from each edge, and the corners.
template <class T>
void probe_variances(const PictureModel<T>& model, std::span<T> diagonal);

/// Adds what the missing pixels of `model` cost beside `whole`, which is A⁻¹U UᵀA₀⁻¹ for their rows Uᵀ of H. Scattered
/// ones are solved for, many at a time; for patches it is sampled.
template <class T>
Exactness add_missing_variances(PictureModel<T>& model, PictureModel<T>& whole, const Random& random,
                                std::span<T> diagonal);

}  // namespace backsolve::inverse
