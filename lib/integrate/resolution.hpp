#pragma once

#include <backsolve/integrate/discretisation.hpp>

/// A narrow peak may fall between the nodes of two coarse grids, whose solutions would then agree. So what is known
/// as a formula is also looked at on a dense grid.
namespace backsolve::integrate {

/// Whether the nodes carry most of each column of `values(points)`. Those that are not finite everywhere pass.
bool resolves(Discretisation& space, const Region& region, const std::function<Matrix(const Matrix&)>& values);

/// The same for the sources and factors of the rates, at some of the `times`.
bool resolves_rates(Discretisation& space, const Region& region, const Evolution& evolution, const Interval& times);

}  // namespace backsolve::integrate
