#pragma once

#include <cstddef>
#include <vector>

namespace backsolve::numeric {

struct Quadrature {
  std::vector<double> nodes;  ///< Ascending.
  std::vector<double> weights;
};

/// The Gauss-Legendre rule on [0, 1].
Quadrature gauss_legendre(std::size_t count);

}  // namespace backsolve::numeric
