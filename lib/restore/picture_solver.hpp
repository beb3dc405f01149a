#pragma once

#include <backsolve/restore/deconvolve.hpp>
#include <backsolve/restore/method.hpp>

namespace backsolve::restore {

/// Restores one picture after another through the same optics. The method's prior and solver must be settled. λ and
/// the stopping point follow each picture's noise and roughness unless they are given.
ItemSolver picture_solver(const Pictures& pictures, const Method& method);

}  // namespace backsolve::restore
