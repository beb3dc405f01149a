#pragma once

#include <backsolve/learned/model.hpp>
#include <backsolve/restore/deconvolve.hpp>

namespace backsolve::learned {

/// The network on pictures of any extent. The infrared chain gives the excess radiance of a black body, its standard
/// deviation, and in the place of samples the chance of each class.
restore::ItemJob picture_job(const Model& model, const restore::Pictures& pictures, std::size_t frames);

/// The network of a matrix on rows (item, value), many at a time.
Variable estimate_vectors(const Model& model, const Variable& rows, Type type, Report& report);

}  // namespace backsolve::learned
