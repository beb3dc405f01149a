#include <backsolve/inverse/dense_operator.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/inverse/separable_filter.hpp>

#include "inverse/operator_checks.hpp"

using namespace backsolve;
using namespace backsolve::inverse;
using namespace backsolve::testing;

namespace {

Psf lopsided(Extent extent, bool separable) {
  Random random(3, "kernel");
  std::vector<double> values;
  for (std::size_t y = 0; y < extent.rows; ++y) {
    for (std::size_t x = 0; x < extent.columns; ++x)
      values.push_back(separable ? static_cast<double>((1 + y) * (2 + x * x)) : random.uniform());
  }
  return Psf::from_variable(Variable::of("psf", {"y", "x"}, Array::of(values, extent.shape())));
}

/// The definition, as four loops.
std::vector<double> convolved(const Buffer<double>& f, const Psf& psf, Extent picture, Boundary boundary) {
  const Extent source = source_extent(picture, psf.extent, boundary);
  const auto origin = [&](std::size_t at, std::size_t tap, std::size_t taps, std::size_t length) {
    if (boundary == Boundary::unknown) return at + taps - 1 - tap;
    const std::size_t shifted = 2 * length + at + taps / 2 - tap;
    return boundary == Boundary::periodic || shifted / length % 2 == 0 ? shifted % length
                                                                       : length - 1 - shifted % length;
  };
  std::vector<double> g(picture.size());
  for (std::size_t i = 0; i < g.size(); ++i) {
    for (std::size_t k = 0; k < psf.values.size(); ++k) {
      const std::size_t y = origin(i / picture.columns, k / psf.extent.columns, psf.extent.rows, picture.rows);
      const std::size_t x = origin(i % picture.columns, k % psf.extent.columns, psf.extent.columns, picture.columns);
      g[i] += psf.values[k] * f[y * source.columns + x];
    }
  }
  return g;
}

}  // namespace

TEST_CASE("imaging_operator: has its adjoint at random sizes, kernels, boundaries and decimations", "[vector]") {
  Random random(7, "optics");
  const auto from = [&](double least, double most) {
    return static_cast<std::size_t>(random.uniform(least, most + 1));
  };
  for (int trial = 0; trial < 40; ++trial) {
    const std::size_t decimation = from(1, 3);
    const Extent scene{decimation * from(7, 30), decimation * from(7, 50)};
    const Optics optics{lopsided({from(1, 7), from(2, 7)}, trial % 2 == 0), static_cast<Boundary>(from(0, 2)),
                        decimation, scene};
    CAPTURE(trial);
    check_operator(*imaging_operator<float>(optics));
  }
}

TEST_CASE("imaging_operator: is the convolution of the definition, at odd sizes and with even kernels", "[vector]") {
  for (const Extent picture : {Extent{7, 9}, Extent{16, 32}, Extent{45, 67}, Extent{130, 191}}) {
    for (const Extent kernel : {Extent{1, 3}, Extent{4, 6}, Extent{7, 5}}) {
      for (const Boundary boundary : {Boundary::unknown, Boundary::reflect, Boundary::periodic}) {
        for (const bool separable : {true, false}) {
          CAPTURE(picture.columns, kernel.rows, boundary, separable);
          const Psf psf = lopsided(kernel, separable);
          const auto forward = imaging_operator<double>({psf, boundary, 1, picture});
          const Buffer<double> f = noise(forward->input_size(), 4);
          Buffer<double> g(picture.size());
          forward->apply(f, g);
          CHECK(largest_difference(g, convolved(f, psf, picture, boundary)) < 1e-12);
          check_operator(*forward);
          check_operator(*imaging_operator<float>({psf, boundary, 1, picture}));
          check_operator(*imaging_operator<float>({psf, boundary, 3, picture}));
        }
      }
    }
  }
}

TEST_CASE("DenseOperator: is consistent") { check_operator(DenseOperator<double>(Array::of(noise(35, 5), {5, 7}))); }

TEST_CASE("add_power_response: with SpectralFilter it is the normal operator where that is diagonal", "[vector]") {
  for (const Extent picture : {Extent{21, 35}, Extent{32, 20}}) {
    for (const bool periodic : {true, false}) {
      const Psf psf = periodic ? lopsided({4, 5}, false) : Psf::gaussian(1.1);
      const auto forward =
          imaging_operator<double>({psf, periodic ? Boundary::periodic : Boundary::reflect, 1, picture});
      const numeric::SpectralFilter<double> filter(picture, picture,
                                                   periodic ? numeric::Basis::fourier : numeric::Basis::cosine);
      Buffer<double> gains(filter.frequencies().size());
      forward->add_power_response(filter.frequencies(), gains);
      const Buffer<double> f = noise(picture.size(), 6);
      Buffer<double> filtered(f.size());
      Buffer<double> normal(f.size());
      filter.apply(gains, f, filtered);
      forward->normal(f, normal);
      CHECK(largest_difference(filtered, normal) < 1e-12);
      if (periodic) continue;
      const Buffer<double> coefficients = filter.cosine_coefficients(f);
      CHECK(std::abs(numeric::dot(coefficients, coefficients) / numeric::dot(f, f) - 1) < 1e-12);
    }
  }
}
