#pragma once

#include <backsolve/learned/model.hpp>

namespace backsolve::learned {

/// The mean square error against the truth, of the network or of its Gaussian estimate.
nn::ItemScore error_of(const Network& network);
nn::ItemScore gaussian_error_of(const Network& network);

/// What training lowers: the error; for the infrared chain also the classes' cross-entropy; for sound also the error of
/// its map; and without truth
///
///     (‖g − H f‖² / σ² + ‖D (f − f̄)‖² / s²) / the size of g,
///
/// in which the mean f̄ is learned for a matrix, and is each picture's own level.
nn::ItemScore loss_of(const Network& network, bool has_truth);

}  // namespace backsolve::learned
