#include <backsolve/core/number.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/integrate/radau.hpp>

#include <Eigen/LU>

namespace backsolve::integrate {
namespace {

using Complex = std::complex<double>;
constexpr int most_iterations = 14;

/// The inverse of the scheme's matrix A, as V Λ V⁻¹. One eigenvalue is real and two are conjugate, so the three stages'
/// equations come apart into a real system and a complex one.
struct Tableau {
  Tableau() {
    const double root = std::sqrt(6.0);
    times = {(4 - root) / 10, (4 + root) / 10, 1};
    Eigen::Matrix3d powers;
    Eigen::Matrix3d integrals;
    for (int i = 0; i < 3; ++i) {
      for (int k = 0; k < 3; ++k)
        std::tie(powers(i, k), integrals(i, k)) =
            std::pair(std::pow(times.at(i), k), std::pow(times.at(i), k + 1) / (k + 1));
    }
    inverse = powers * integrals.inverse();  // collocation: A powers = integrals
    const double a = std::cbrt(9.0);
    const double b = std::cbrt(3.0);
    values = {3 + a - b, Complex(3 - (a - b) / 2, std::sqrt(3.0) * (a + b) / 2)};
    for (int k = 0; k < 2; ++k) {
      const Eigen::Matrix3cd shifted = inverse.cast<Complex>() - values.at(k) * Eigen::Matrix3cd::Identity();
      vectors.col(k) << -shifted.topLeftCorner<2, 2>().inverse() * shifted.topRightCorner<2, 1>(), 1;
    }
    vectors.col(2) = vectors.col(1).conjugate();
    const Eigen::Matrix3cd duals = vectors.inverse();
    mix << duals.row(0).real(), duals.row(1).real(), duals.row(1).imag();
  }

  std::array<double, 3> times{};
  Eigen::Matrix3d inverse;
  std::array<Complex, 2> values;
  Eigen::Matrix3cd vectors;
  Eigen::Matrix3d mix;  // V⁻¹, as the real system's row and the two parts of the complex one's
};

const Tableau& tableau() {
  static const Tableau made;
  return made;
}

}  // namespace

void SparsePattern::multiply(const Vector& entries, const Rows& in, Rows& out) const {
  out.resize(std::ssize(starts) - 1, in.cols());
  with_widest_vectors([&, count = in.cols()](auto /*width*/) {
    for (Index i = 0; i < out.rows(); ++i) {
      double* __restrict sum = out.data() + i * count;
      if (count == 1) {
        double total = 0;
        for (Index e = starts[i]; e < starts[i + 1]; ++e) total += entries[e] * in.data()[columns[e]];
        *sum = total;
        continue;
      }
      std::fill_n(sum, count, 0.0);
      for (Index e = starts[i]; e < starts[i + 1]; ++e) {
        const double* __restrict row = in.data() + columns[e] * count;
        const double entry = entries[e];
        for (Index k = 0; k < count; ++k) sum[k] += entry * row[k];
      }
    }
  });
}

const std::array<double, 3>& RadauStep::stage_times() { return tableau().times; }

bool RadauStep::prepare(const SparsePattern& pattern, const Vector& jacobian, const Vector& mass, double step) {
  step_ = 0;
  mass_ = mass / step;
  row_scales_.resize(mass.size());
  real_.reset(mass.size(), pattern.reach);
  complex_.reset(mass.size(), pattern.reach);
  for (Index i = 0; i < mass.size(); ++i) {
    // Rows of like size leave the pivots on the diagonal.
    const Index first = pattern.starts[i];
    row_scales_[i] = 1 / (4 * mass_[i] + jacobian.segment(first, pattern.starts[i + 1] - first).lpNorm<1>());
    for (Index e = first; e < pattern.starts[i + 1]; ++e)
      complex_(i, pattern.columns[e]) = real_(i, pattern.columns[e]) = -row_scales_[i] * jacobian[e];
    real_(i, i) += row_scales_[i] * mass_[i] * tableau().values[0].real();
    complex_(i, i) += row_scales_[i] * mass_[i] * tableau().values[1];
  }
  if (!row_scales_.allFinite() || !jacobian.allFinite() || !real_.factor() || !complex_.factor()) return false;
  step_ = step;
  return true;
}

int RadauStep::solve(const Rows& y, std::array<Rows, 3>& stages,
                     const std::function<void(std::size_t, const Rows&, Rows&)>& rate,
                     const std::function<double(const Rows&)>& size_of) const {
  thread_local std::array<Rows, 3> rates;
  thread_local Rows real;
  thread_local std::vector<Complex> complex;
  const Tableau& scheme = tableau();
  const Index count = y.cols();
  real.resize(y.rows(), count);
  complex.resize(y.size());
  stages.fill(y);
  const std::array z{stages[0].data(), stages[1].data(), stages[2].data()};
  double last = infinity;
  double first_size = infinity;
  for (int iteration = 1; iteration <= most_iterations; ++iteration) {
    for (std::size_t s = 0; s < 3; ++s) rate(s, stages.at(s), rates.at(s));
    double* const r = real.data();
    auto* const c = reinterpret_cast<double*>(complex.data());
    with_widest_vectors(
        [&, f = std::array{rates[0].data(), rates[1].data(), rates[2].data()}, start = y.data()](auto /*width*/) {
          const Eigen::Matrix3d inverse = scheme.inverse;
          const Eigen::Matrix3d mix = scheme.mix;
          for (Index i = 0; i < y.rows(); ++i) {
            const double mass = mass_[i];
            const double scale = row_scales_[i];
#pragma GCC ivdep
            for (Index k = i * count; k < (i + 1) * count; ++k) {
              const auto left = [&](int s) {
                return scale *
                       (f[s][k] - mass * (inverse(s, 0) * (z[0][k] - start[k]) + inverse(s, 1) * (z[1][k] - start[k]) +
                                          inverse(s, 2) * (z[2][k] - start[k])));
              };
              const auto mixed = [&, first = left(0), second = left(1), third = left(2)](int m) {
                return mix(m, 0) * first + mix(m, 1) * second + mix(m, 2) * third;
              };
              r[k] = mixed(0);
              c[2 * k] = mixed(1);
              c[2 * k + 1] = mixed(2);
            }
          }
        });
    real_.solve(r, count);
    complex_.solve(complex.data(), count);
    with_widest_vectors([&, size = y.size()](auto /*width*/) {
      for (int s = 0; s < 2; ++s) {
        const double weight = scheme.vectors(s, 0).real();
        const Complex turn = 2.0 * scheme.vectors(s, 1);
#pragma GCC ivdep
        for (Index k = 0; k < size; ++k) z[s][k] += weight * r[k] + turn.real() * c[2 * k] - turn.imag() * c[2 * k + 1];
      }
#pragma GCC ivdep
      for (Index k = 0; k < size; ++k) z[2][k] += r[k] += 2 * c[2 * k];  // the vectors end in ones
    });
    if (!size_of) return stages[2].allFinite() ? 1 : 0;
    const double size = size_of(real);
    // What is left after a correction is that times the rate of convergence.
    if (size < 1 || (iteration > 1 && size < last / 2 && size * size < last / 2)) return iteration;
    if (!(size < last) && iteration > 2 && size < 100) return iteration;  // stalled at rounding errors
    if (iteration == 1) first_size = size;
    if (!(size < 10 * first_size)) return 0;
    last = size;
  }
  return 0;
}

}  // namespace backsolve::integrate
