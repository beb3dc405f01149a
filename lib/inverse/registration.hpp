#pragma once

#include <backsolve/core/memory.hpp>
#include <backsolve/inverse/psf.hpp>

namespace backsolve::inverse {

struct Registration {
  Shift shift;
  double error = 0;  ///< The standard error in pixels, in the worse direction.
};

/// The shift of `frame` against `first`. Whole pixels come from the peak of a whitened cross-correlation, and the rest
/// from least squares on both after a Gaussian of one pixel, which damps their aliases.
Registration register_frames(const Buffer<double>& first, const Buffer<double>& frame, Extent picture);

}  // namespace backsolve::inverse
