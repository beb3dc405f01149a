#pragma once

#include <backsolve/core/memory.hpp>
#include <backsolve/core/simd.hpp>

#include <array>
#include <complex>
#include <span>

namespace backsolve::integrate {

using Complex = std::complex<double>;
using Modes = Buffer<Complex>;

/// Krogstad's fourth-order exponential Runge-Kutta scheme for u' = L u + N(u, t) with a diagonal L, which it
/// integrates exactly, however stiff.
class Etdrk4 {
 public:
  Etdrk4(std::span<const Complex> linear, double step);

  /// Work space for one thread.
  using Stages = std::array<Modes, 5>;

  /// `remainder(node, u, out)` gives N at the start (0), middle (1) or end (2) of the step.
  template <class Remainder>
  void advance(std::span<Complex> state, Stages& stages, const Remainder& remainder) const {
    const std::size_t size = state.size();
    for (Modes& stage : stages) stage.resize(size);
    Complex* const u = state.data();
    Complex* const trial = stages[0].data();
    Complex* const n0 = stages[1].data();
    Complex* const n1 = stages[2].data();
    Complex* const n2 = stages[3].data();
    Complex* const n3 = stages[4].data();
    const auto each = [size](const auto& update) {
      with_widest_vectors([&](auto /*width*/) {
        const auto local = update;
#pragma GCC ivdep
        for (std::size_t k = 0; k < size; ++k) local(k);
      });
    };
    const auto weight = [&](Weight which) { return weights_[which].data(); };
    remainder(0, u, n0);
    each([=, e = weight(half_decay), w = weight(half_first)](std::size_t k) { trial[k] = e[k] * u[k] + w[k] * n0[k]; });
    remainder(1, trial, n1);
    each([=, w = weight(half_second)](std::size_t k) { trial[k] += w[k] * (n1[k] - n0[k]); });
    remainder(1, trial, n2);
    each([=, e = weight(decay), w = weight(first), v = weight(second)](std::size_t k) {
      u[k] = e[k] * u[k] + w[k] * n0[k];
      trial[k] = u[k] + v[k] * (n2[k] - n0[k]);
    });
    remainder(2, trial, n3);
    each([=, w = weight(middle), v = weight(last)](std::size_t k) {
      u[k] += w[k] * (n1[k] + n2[k] - n0[k] - n0[k]) + v[k] * (n3[k] - n0[k]);
    });
  }

 private:
  enum Weight : unsigned char { half_decay, half_first, half_second, decay, first, second, middle, last };
  std::array<Modes, 8> weights_;
};

}  // namespace backsolve::integrate
