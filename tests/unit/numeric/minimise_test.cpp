#include <backsolve/numeric/elementary.hpp>
#include <backsolve/numeric/quadrature.hpp>

#include "gradient_check.hpp"

using namespace backsolve;

namespace {

/// Rosenbrock's valley with its Gauss-Newton curvature, and nothing left of x = -2.
numeric::Expansion valley(const Vector& x, double /*needed*/) {
  if (x[0] < -2) return {};
  const Vector residuals{{10 * (x[1] - x[0] * x[0]), 1 - x[0]}};
  const Matrix jacobian{{-20 * x[0], 10}, {-1, 0}};
  return {residuals.squaredNorm() / 2, jacobian.transpose() * residuals, jacobian.transpose() * jacobian};
}

}  // namespace

TEST_CASE("minimisers: find the floor of a curved valley, and stop at a bound") {
  for (const auto minimise : {numeric::minimise_by_scoring, numeric::minimise_by_lbfgs}) {
    numeric::MinimiseOptions options{Vector::Constant(2, -infinity), Vector::Constant(2, infinity), 1e-14, 500};
    const Vector start{{-1.2, 1}};
    CHECK((minimise(valley, start, options).x - Vector::Ones(2)).norm() < 1e-5);
    options.high[0] = 0.5;
    const numeric::Minimum bounded = minimise(valley, start, options);
    CHECK(bounded.converged);
    CHECK((bounded.x - Vector{{0.5, 0.25}}).norm() < 1e-5);
    CHECK(std::isinf(minimise(valley, Vector{{-3, 0}}, options).value));
  }
}

TEST_CASE("elementary functions: equal the library's") {
  for (int i = 0; i < 4000; ++i) {
    CHECK(std::abs(numeric::decay(i * 0.0499) / std::exp(-i * 0.0499) - 1) < 5e-16);
    const double t = i / 3999.0 - 0.5;
    CHECK(std::abs(numeric::sine_of_half_turns(t) - std::sin(pi * t)) < 6e-16);
  }
  CHECK(numeric::decay(1e300) == 0);
  CHECK(std::isnan(numeric::decay(missing)));
}

TEST_CASE("gauss_legendre: is exact up to its degree") {
  for (const std::size_t count : {1, 2, 7, 200}) {
    const auto [nodes, weights] = numeric::gauss_legendre(count);
    const auto degree = static_cast<double>(2 * count - 1);
    CHECK(std::abs(as_vector(weights).dot(as_vector(nodes).array().pow(degree).matrix()) * (degree + 1) - 1) < 1e-11);
  }
}
