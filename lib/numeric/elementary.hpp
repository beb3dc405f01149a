#pragma once

#include <backsolve/core/number.hpp>

#include <bit>
#include <cstdint>

/// Functions in double precision without calls or branches, so that a loop over them is vectorised.
namespace backsolve::numeric {

/// Adding it to a number below 2⁵¹ drops the fraction, and leaves the whole part in the low bits.
inline constexpr double rounder = 0x1.8p52;

/// exp(-x) for x >= 0, to two units in the last place. From 200 on it is zero, which keeps products of such values
/// clear of the slow subnormal numbers.
[[gnu::always_inline]] inline double decay(double x) {
  const double shifted = rounder - x * std::numbers::log2e;
  const double halvings = shifted - rounder;
  const double r = (-x - halvings * 0x1.62e42fee00000p-1) - halvings * 0x1.a39ef35793c76p-33;  // ln 2 in two parts
  double sum = 1.0 / 6227020800;
#pragma GCC unroll 13
  for (const double factor : {1.0 / 479001600, 1.0 / 39916800, 1.0 / 3628800, 1.0 / 362880, 1.0 / 40320, 1.0 / 5040,
                              1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1.0, 1.0}) {
    sum = sum * r + factor;
  }
  const auto power = std::bit_cast<double>((std::bit_cast<std::uint64_t>(shifted) + 1023) << 52U);
  return x > 200 ? 0 : sum * power;
}

/// sin(π t) for |t| <= 1/2.
[[gnu::always_inline]] inline double sine_of_half_turns(double t) {
  const double angle = pi * t;
  const double z = angle * angle;
  double sum = 1;
#pragma GCC unroll 10
  for (const double factor : {1.0 / (20 * 21), 1.0 / (18 * 19), 1.0 / (16 * 17), 1.0 / (14 * 15), 1.0 / (12 * 13),
                              1.0 / (10 * 11), 1.0 / (8 * 9), 1.0 / (6 * 7), 1.0 / (4 * 5), 1.0 / (2 * 3)}) {
    sum = 1 - z * factor * sum;
  }
  return angle * sum;
}

/// What is left of t after the nearest whole number, from -1/2 to 1/2.
[[gnu::always_inline]] inline double fraction(double t) { return t - ((t + rounder) - rounder); }

}  // namespace backsolve::numeric
