#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/equation/tokens.hpp>

namespace backsolve::physics {

/// The unknown coefficients of a scalar evolution equation in t and x, from two or more snapshots, as the table
/// `parameter`, `estimate`, `std`.
///
/// This is the flow method: a Gaussian process on the first state, the equation integrated accurately from there, and
/// a flat prior on the coefficients. A long record is taken in by stages, and in several windows where one trajectory
/// cannot follow it. The report doubts a fit that does not explain the data or determine a coefficient.
Dataset identify(const Dataset& data, const std::vector<equation::Source>& sources, Report& report);

}  // namespace backsolve::physics
