#pragma once

#include <backsolve/numeric/matrix.hpp>

namespace backsolve::inverse {

struct ChainDiagnostics {
  double effective_samples = 0;  ///< The number of independent draws that would give as good a mean.
  double r_hat = 1;              ///< The spread of all draws over that within half a chain: 1 once they have mixed.
};

/// Of one quantity, given as (draw, chain). Chains are split in halves, and their autocorrelations are summed in pairs
/// while those are positive and falling (Gelman and others, Bayesian Data Analysis, 2013; Geyer, 1992).
ChainDiagnostics diagnose(const Matrix& chains);

}  // namespace backsolve::inverse
