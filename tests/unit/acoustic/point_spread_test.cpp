#include <backsolve/acoustic/point_spread.hpp>

#include "inverse/operator_checks.hpp"

using namespace backsolve;
using namespace backsolve::acoustic;
using namespace backsolve::testing;

namespace {

using Vector = std::vector<std::complex<double>>;

Vector transfer(const Beamformer& beamformer, const Point& point, double frequency) {
  Vector a;
  for (const Point& microphone : beamformer.array.microphones) {
    const double r = distance(point, microphone);
    a.push_back(std::polar(distance(point, {}) / r, -2 * pi * frequency / 343 * (r - distance(point, {}))));
  }
  return a;
}

Vector steering(const Beamformer& beamformer, const Point& point, double frequency) {
  Vector h = transfer(beamformer, point, frequency);
  const auto channels = static_cast<double>(h.size());
  double energy = 0;
  for (const std::complex<double> value : h) energy += std::norm(value);
  for (std::complex<double>& value : h) {
    const std::array divisors{channels * std::abs(value), channels * std::norm(value), energy,
                              std::sqrt(channels * energy)};
    value /= divisors.at(static_cast<std::size_t>(beamformer.steering));
  }
  return h;
}

}  // namespace

TEST_CASE("PointSpread: is its formula for every steering, with and without the diagonal", "[vector]") {
  Points points;
  Random random(1, "points");
  for (int i = 0; i < 150; ++i)
    points.push_back({random.uniform(-1, 1), random.uniform(-1, 1), random.uniform(0.3, 1)});
  for (const Steering form : {Steering::classic, Steering::inverse, Steering::true_level, Steering::true_location}) {
    for (const bool removed : {true, false}) {
      CAPTURE(form, removed);
      const Beamformer beamformer{{spiral_array(13, 0.8)}, form, removed};
      const FinerGrid sources(points, {10, 15}, infinity);
      const PointSpread spread(beamformer, sources, points, {10, 15}, 3000);
      const std::size_t source = 37;
      const Vector a = transfer(beamformer, points[source], 3000);
      std::vector<double> expected;
      for (const Point& point : points) {
        const Vector h = steering(beamformer, point, 3000);
        std::complex<double> beam = 0;
        double diagonal = 0;
        for (std::size_t m = 0; m < h.size(); ++m) {
          beam += std::conj(h[m]) * a[m];
          diagonal += std::norm(h[m] * a[m]);
        }
        expected.push_back(removed ? 13.0 / 12 * (std::norm(beam) - diagonal) : std::norm(beam));
      }
      Buffer<float> column(points.size());
      spread.columns({&source, 1}, column);
      CHECK(largest_difference(column, expected) < 2e-5);
      check_operator(PointSpread(beamformer, FinerGrid(points, {10, 15}, 0.3), points, {10, 15}, 3000));
    }
  }
}
