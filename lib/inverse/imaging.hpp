#pragma once

#include <backsolve/inverse/linear_operator.hpp>
#include <backsolve/inverse/psf.hpp>

namespace backsolve::inverse {

/// The operator from the optics' frame to its pictures: blur, by the quicker route for its kernel, then the detector.
template <class T>
OperatorPointer<T> imaging_operator(const Optics& optics);

/// A first guess at f: the first picture of g, spread over the scene and continued into the margins.
template <class T>
void spread_over_frame(const Optics& optics, std::span<const T> g, std::span<T> f);

/// Whether `axis` is one of a picture's two in `variable`.
inline bool is_picture_axis(const Variable& variable, std::size_t axis) { return axis + 2 >= variable.rank(); }

/// The shape of `variable` with pictures of another extent.
Shape with_extent(const Variable& variable, Extent extent);

/// Gives `result` the coordinates of `source`'s picture axes, on pixels that are `ratio` times as wide.
void resample_coordinates(const Dataset& source, double ratio, Dataset& result);

}  // namespace backsolve::inverse
