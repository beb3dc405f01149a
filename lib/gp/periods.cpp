#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/gp/periods.hpp>

namespace backsolve::gp {
namespace {

constexpr Index most_rows = 2000;
constexpr Index oversampling = 5;
constexpr Index most_cycles = 4000;
constexpr Index neighbourhood = 25 * oversampling;

/// Without its part in the polynomials up to a degree, by Gram-Schmidt.
Vector detrended(const Vector& unit, Vector values, Index degree) {
  Matrix basis(unit.size(), degree + 1);
  for (Index k = 0; k <= degree; ++k) {
    basis.col(k) = (unit.array() - 0.5).pow(static_cast<double>(k));
    for (Index j = 0; j < k; ++j) basis.col(k) -= basis.col(j).dot(basis.col(k)) * basis.col(j);
    basis.col(k).normalize();
    values -= basis.col(k).dot(values) * basis.col(k);
  }
  return values;
}

/// |Σ value exp(2πi k unit / oversampling)|², turning each term on from one k to the next.
Vector periodogram(const Vector& unit, const Vector& values, Index count) {
  const Eigen::ArrayXd angles = unit * (2 * pi / oversampling);
  const Eigen::ArrayXd cosines = angles.cos();
  const Eigen::ArrayXd sines = angles.sin();
  Vector power(count);
  parallel_ranges(count, 1024, [&](Range range) {
    Eigen::ArrayXd real = values.array() * (angles * static_cast<double>(range.begin)).cos();
    Eigen::ArrayXd imaginary = values.array() * (angles * static_cast<double>(range.begin)).sin();
    with_widest_vectors([&, a = real.data(), b = imaginary.data(), c = cosines.data(), s = sines.data(),
                         rows = unit.size()](auto /*width*/) {
      for (std::size_t k = range.begin; k < range.end; ++k) {
        double x = 0;
        double y = 0;
#pragma omp simd reduction(+ : x, y)
        for (Index i = 0; i < rows; ++i) {
          const double before = a[i];
          x += before;
          y += b[i];
          a[i] = before * c[i] - b[i] * s[i];
          b[i] = before * s[i] + b[i] * c[i];
        }
        power[static_cast<Index>(k)] = x * x + y * y;
      }
    });
  });
  return power;
}

}  // namespace

Periods find_periods(const Vector& positions, const Vector& values) {
  std::vector<double> places = as_list(positions);
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  const double span = places.back() - places.front();
  if (places.size() < 6) return {{span > 0 ? span : 1}};
  std::vector<double> gaps(places.size() - 1);
  std::transform(places.begin() + 1, places.end(), places.begin(), gaps.begin(), std::minus<>());
  const auto cycles = static_cast<Index>(std::clamp<double>(span / quantile(gaps, 0.5) / 2, 3, most_cycles));

  const auto rows = Eigen::seq(0, positions.size() - 1, (positions.size() + most_rows - 1) / most_rows);
  const Vector unit = (positions(rows).array() - places.front()) / span;
  const Vector power =
      periodogram(unit, detrended(unit, values(rows), places.size() < 20 ? 1 : 3), cycles * oversampling + 1);
  // The highest peak, and the one that rises most above its surroundings, which a wandering trend cannot hide.
  Index highest = 2 * oversampling;
  Index clearest = highest;
  double best_ratio = 0;
  for (Index first = 0; first < power.size(); first += neighbourhood / 5) {
    const Index from = std::max<Index>(0, first - std::min(neighbourhood, first * 3 / 4));
    const double level = quantile(
        as_list(power.segment(from, std::min(2 * (first - from) + neighbourhood / 5, power.size() - from))), 0.5);
    for (Index k = std::max(first, oversampling + 1); k < std::min(first + neighbourhood / 5, power.size() - 1); ++k) {
      if (power[k] < power[k - 1] || power[k] < power[k + 1]) continue;
      if (power[k] > power[highest]) highest = k;
      if (k >= 3 * oversampling && power[k] > best_ratio * level)
        std::tie(best_ratio, clearest) = std::pair(power[k] / level, k);
    }
  }
  // Noise alone exceeds t times its median once in 2^t frequencies.
  Periods periods{{}, places.size() >= 20 && best_ratio > std::log2(static_cast<double>(cycles)) + 9};
  for (const Index k : {highest, clearest}) {
    const double bend = 2 * power[k] - power[k - 1] - power[k + 1];
    const double top =
        static_cast<double>(k) + (bend > 0 ? std::clamp((power[k + 1] - power[k - 1]) / (2 * bend), -0.5, 0.5) : 0);
    periods.guesses.push_back(span * oversampling / top);
  }
  if (highest == clearest) periods.guesses.pop_back();
  if (periods.guesses[0] < span / 3) periods.guesses.push_back(2 * periods.guesses[0]);  // the peak may be a harmonic
  return periods;
}

}  // namespace backsolve::gp
