#include <backsolve/inverse/chain_diagnostics.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/inverse/picture_model.hpp>
#include <backsolve/numeric/elementary.hpp>
#include <backsolve/numeric/paired_transforms.hpp>

#include "inverse/operator_checks.hpp"

using namespace backsolve;
using namespace backsolve::inverse;
using namespace backsolve::testing;

TEST_CASE("Detector: is consistent, and moves a ramp by its shifts", "[vector]") {
  const Optics optics{Psf::gaussian(0.8), Boundary::unknown, 2, {30, 41}, {{0, 0}, {0.3, -1.25}}, {3, 2}};
  const auto forward = imaging_operator<double>(optics);
  check_operator(*forward);
  Buffer<double> f(forward->input_size());
  for (std::size_t y = 0, i = 0; y < optics.frame().rows; ++y) {
    for (std::size_t x = 0; x < optics.frame().columns; ++x) f[i++] = static_cast<double>(x + 3 * y);
  }
  Buffer<double> g(forward->output_size());
  forward->apply(f, g);
  const std::size_t middle = 7 * 20 + 10;
  CHECK(std::abs(g[middle] - (24.5 + 3 * 18.5)) < 1e-9);
  CHECK(std::abs(g[300 + middle] - g[middle] - 2 * (0.3 - 3 * 1.25)) < 0.03);
}

TEST_CASE("Roughness: its short cut is the normal operator", "[vector]") {
  for (const Derivative derivative : {Derivative::identity, Derivative::gradient, Derivative::laplacian}) {
    for (const Extent frame : {Extent{1, 9}, Extent{6, 1}, Extent{21, 35}}) {
      for (const bool periodic : {false, true}) {
        CAPTURE(derivative, frame.rows, periodic);
        const Roughness<double> roughness(derivative, frame, periodic);
        const Buffer<double> f = noise(frame.size(), 1);
        Buffer<double> quick(f.size());
        Buffer<double> plain(f.size());
        roughness.add_normal(f, 1, quick);
        roughness.normal(f, plain);
        CHECK(largest_difference(quick, plain) < 1e-12);
      }
    }
  }
}

TEST_CASE("PictureModel: its preconditioner leaves few iterations at any weight", "[vector]") {
  PictureModel<double> model(with_quick_frame({Psf::gaussian(1.5), Boundary::unknown, 1, {70, 95}}),
                             Derivative::laplacian);
  Buffer<double> b(model.size());
  for (const double weight : {1e-5, 1e-2, 10.0}) {
    model.set_weight(weight);
    model.draw_perturbation(Random(0, "test"), b);
    Buffer<double> x(b.size());
    model.solve(b, x, {0, 1e-4});
    CAPTURE(weight);
    CHECK(model.solver().iterations() <= 15);
  }
}

TEST_CASE("diagnose: gives the closed form of an autoregression, and sees chains that lie apart") {
  Random random(0, "test");
  Matrix chains(5000, 4);
  double value = 0;
  for (double& draw : chains.reshaped()) draw = value = 0.8 * value + 0.6 * random.normal();
  CHECK(std::abs(diagnose(chains).effective_samples / (20000 * 0.2 / 1.8) - 1) < 0.15);
  CHECK(diagnose(chains).r_hat < 1.01);
  chains.col(0).array() += 2;
  CHECK(diagnose(chains).r_hat > 1.3);
}

TEST_CASE("CosinePair: is the sum of its definition") {
  for (const std::size_t size : {1, 7, 12}) {
    const Buffer<double> a = noise(size, 1);
    const Buffer<double> b = noise(size, 2);
    Buffer<double> of_a(size);
    Buffer<double> of_b(size);
    const numeric::CosinePair<double> transform(size);
    transform.forward(a.data(), b.data(), 1, of_a.data(), of_b.data());
    const auto n = static_cast<double>(size);
    for (std::size_t k = 0; k < size; ++k) {
      double sum = 0;
      for (std::size_t j = 0; j < size; ++j)
        sum += 2 * b[j] * std::cos(pi * static_cast<double>(k * (2 * j + 1)) / (2 * n));
      CHECK(std::abs(of_b[k] - sum) < 1e-12);
    }
    transform.backward(of_a.data(), of_b.data());
    for (std::size_t j = 0; j < size; ++j) CHECK(std::abs(of_a[j] - 2 * n * a[j]) < 1e-12);
  }
}

TEST_CASE("logarithm: equals the library's") {
  for (const double x : {1e-300, 0.01, 0.7071, 0.70711, 1.0, 1 + 1e-9, 1.4142, 1.4143, 112.5, 1e300})
    CHECK(std::abs(numeric::logarithm(x) - std::log(x)) <= 5e-16 * std::abs(std::log(x)));
}
