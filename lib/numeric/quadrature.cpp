#include <backsolve/core/number.hpp>
#include <backsolve/numeric/quadrature.hpp>

#include <cmath>

namespace backsolve::numeric {

Quadrature gauss_legendre(std::size_t count) {
  const auto degree = static_cast<unsigned>(count);
  const double n = degree;
  Quadrature rule;
  for (unsigned i = 0; i < degree; ++i) {
    double x = -std::cos(pi * (i + 0.75) / (n + 0.5));
    double slope = 1;
    for (int step = 0; step < 5; ++step) {  // Newton's method on the Legendre polynomial
      const double value = std::legendre(degree, x);
      slope = n * (x * value - std::legendre(degree - 1, x)) / (x * x - 1);
      x -= value / slope;
    }
    rule.nodes.push_back((x + 1) / 2);
    rule.weights.push_back(1 / ((1 - x * x) * slope * slope));
  }
  return rule;
}

}  // namespace backsolve::numeric
