#pragma once

#include <backsolve/core/number.hpp>

#include <bit>
#include <cstdint>

/// Functions in double precision without calls or branches, so that a loop over them is vectorised.
namespace backsolve::numeric {

/// Adding it to a number below 2⁵¹ drops the fraction, and leaves the whole part in the low bits.
inline constexpr double rounder = 0x1.8p52;

/// first + x (second + x (...))
template <class... Rest>
[[gnu::always_inline]] inline double polynomial(double x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return first + x * polynomial(x, rest...);
  }
}

/// exp(-x) for x >= 0, to two units in the last place. From 200 on it is zero, which keeps products of such values
/// clear of the slow subnormal numbers.
[[gnu::always_inline]] inline double decay(double x) {
  const double shifted = rounder - x * std::numbers::log2e;
  const double halvings = shifted - rounder;
  const double r = (-x - halvings * 0x1.62e42fee00000p-1) - halvings * 0x1.a39ef35793c76p-33;  // ln 2 in two parts
  const double sum = polynomial(r, 1.0, 1.0, 0.5, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320,
                                1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800);
  const auto power = std::bit_cast<double>((std::bit_cast<std::uint64_t>(shifted) + 1023) << 52U);
  return x > 200 ? 0 : sum * power;
}

/// ln x for a positive normal number, to two units in the last place.
[[gnu::always_inline]] inline double logarithm(double x) {
  // x = 2ᵉ·m with m from 1/√2 to √2, and ln m = 2 atanh((m − 1) / (m + 1)).
  const auto bits = std::bit_cast<std::uint64_t>(x);
  const std::uint64_t biased =
      (bits + (std::bit_cast<std::uint64_t>(1.0) - std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2))) >> 52U;
  const auto m = std::bit_cast<double>(bits - ((biased - 1023) << 52U));
  const double exponent = std::bit_cast<double>(biased + std::bit_cast<std::uint64_t>(rounder)) - (rounder + 1023);
  const double s = (m - 1) / (m + 1);
  return exponent * std::numbers::ln2 + 2 * s *
                                            polynomial(s * s, 1.0, 1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11,
                                                       1.0 / 13, 1.0 / 15, 1.0 / 17, 1.0 / 19);
}

/// sin(π t) for |t| <= 1/2.
[[gnu::always_inline]] inline double sine_of_half_turns(double t) {
  const double angle = pi * t;
  return angle * polynomial(-angle * angle, 1.0, 1.0 / 6, 1.0 / 120, 1.0 / 5040, 1.0 / 362880, 1.0 / 39916800,
                            1.0 / 6227020800, 1.0 / 1307674368000, 1.0 / 355687428096000, 1 / 1.21645100408832e17,
                            1 / 5.109094217170944e19);
}

/// What is left of t after the nearest whole number, from -1/2 to 1/2.
[[gnu::always_inline]] inline double fraction(double t) { return t - ((t + rounder) - rounder); }

}  // namespace backsolve::numeric
