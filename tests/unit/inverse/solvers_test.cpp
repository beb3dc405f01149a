#include <backsolve/inverse/admm.hpp>
#include <backsolve/inverse/dense_operator.hpp>
#include <backsolve/inverse/fista.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/inverse/working_set.hpp>

#include "testing.hpp"

using namespace backsolve;
using namespace backsolve::inverse;
using namespace backsolve::testing;

namespace {

/// How far f is from the optimality conditions: 2Hᵀ(g − Hf) is λ·sign(f) where f is not zero, and within ±λ elsewhere.
double violation(const LinearOperator<double>& forward, const Buffer<double>& g, const Buffer<double>& f, double lambda,
                 bool non_negative) {
  Buffer<double> residual(g.size());
  Buffer<double> slope(f.size());
  forward.apply(f, residual);
  std::ranges::transform(g, residual, residual.begin(), std::minus<>());
  forward.adjoint(residual, slope);
  double worst = 0;
  for (std::size_t i = 0; i < f.size(); ++i) {
    if (non_negative && f[i] < 0) return infinity;
    const double at_zero = (non_negative ? 2 * slope[i] : std::abs(2 * slope[i])) - lambda;
    worst = std::max(worst, f[i] == 0 ? at_zero : std::abs(2 * slope[i] - std::copysign(lambda, f[i])));
  }
  return worst;
}

}  // namespace

TEST_CASE("WorkingSet and fista: meet the optimality conditions", "[vector]") {
  const DenseOperator<double> forward(Array::of(noise(40 * 90, 1), {40, 90}));
  const Buffer<double> g = noise(40, 2);
  for (const Prior prior : {Prior::l1, Prior::non_negative}) {
    for (const double lambda : {5.0, 0.5, 0.01}) {
      CAPTURE(prior, lambda);
      Buffer<double> f(90);
      WorkingSet<double> working_set(forward, g, prior == Prior::non_negative);
      CHECK(working_set.solve(lambda, {1000, 1e-11}).termination == Termination::converged);
      working_set.copy_solution(f);
      CHECK(violation(forward, g, f, lambda, prior == Prior::non_negative) < 1e-8);

      std::ranges::fill(f, 0);
      const FistaOptions<double> options{prior, nullptr, lambda, forward.norm_squared(), true, {200000, 1e-11}};
      CHECK(fista<double>(forward, g, options, f).termination == Termination::converged);
      CHECK(violation(forward, g, f, lambda, prior == Prior::non_negative) < 1e-7);
    }
  }
}

TEST_CASE("FilterPrior: the Hessian norm of a quadratic is its closed form, and constants are free") {
  const Extent picture{20, 24};
  Buffer<double> f(picture.size());
  for (std::size_t y = 0; y < picture.rows; ++y) {
    for (std::size_t x = 0; x < picture.columns; ++x)
      f[y * picture.columns + x] = static_cast<double>(x * x + 3 * x * y + 2 * y * y + 7);
  }
  const FilterPrior<double> hessian(Prior::hessian, picture, false);
  Buffer<double> details(hessian.coefficient_count());
  hessian.analyse(f, details);
  const std::size_t middle = 10 * picture.columns + 10;
  CHECK(std::abs(std::hypot(details[middle], details[middle + f.size()], details[middle + 2 * f.size()]) -
                 std::sqrt(4 + 2 * 9 + 16)) < 1e-10);

  const FilterPrior<double> wavelet(Prior::wavelet, picture, false);
  details.resize(wavelet.coefficient_count());
  wavelet.analyse(f, details);
  CHECK(wavelet.value(details) < 1e-8);  // three vanishing moments
}

TEST_CASE("Admm and fista: reach the same minimum under the filter priors", "[vector]") {
  const Extent picture{24, 30};
  const double lambda = 0.05;
  for (const Prior kind : {Prior::hessian, Prior::wavelet}) {
    for (const Boundary boundary : {Boundary::unknown, Boundary::reflect, Boundary::periodic}) {
      CAPTURE(kind, boundary);
      const auto forward = imaging_operator<double>({Psf::gaussian(0.7), boundary, 1, picture});
      const Extent frame{forward->input_shape()[0], forward->input_shape()[1]};
      const FilterPrior<double> prior(kind, frame, boundary == Boundary::periodic);
      Buffer<double> g(picture.size());
      forward->apply(noise(frame.size(), 3), g);
      const auto objective = [&](const Buffer<double>& f) {
        Buffer<double> details(prior.coefficient_count());
        prior.analyse(f, details);
        return misfit<double>(*forward, f, g) + lambda * prior.value(details);
      };
      Buffer<double> by_admm(frame.size());
      Buffer<double> by_fista(frame.size());
      Admm<double>(*forward, prior, {frame}).solve(g, lambda, {3000, 0}, by_admm);
      fista<double>(*forward, g, {kind, &prior, lambda, forward->norm_squared(), true, {3000, 0}}, by_fista);
      CAPTURE(objective(by_admm), objective(by_fista));
      CHECK(std::abs(objective(by_admm) / objective(by_fista) - 1) <
            (boundary == Boundary::unknown ? 0.05 : 2e-3));  // both creep in the unseen margins
    }
  }
}
