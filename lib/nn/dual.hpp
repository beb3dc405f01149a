#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

/// Formulas that are written once, for `auto` arguments, and give a value for floats and its partial derivatives too
/// for duals. All but `log` are free of calls and branches, so that loops over them are vectorised.
namespace backsolve::nn::dual {

template <std::size_t n>
struct Dual {
  float value;
  std::array<float, n> by;

  Dual(float constant) : value(constant), by{} {}  // NOLINT(google-explicit-constructor): constants in formulas

  /// With the partial derivatives `partial(k)`.
  template <class Partial>
  [[gnu::always_inline]] Dual(float result, const Partial& partial) : value(result) {
#pragma GCC unroll 8
    for (std::size_t k = 0; k < n; ++k) by[k] = partial(k);
  }

  [[nodiscard]] Dual chained(float result, float slope) const {
    return {result, [&](std::size_t k) { return slope * by[k]; }};
  }

  friend Dual operator+(const Dual& a, const Dual& b) {
    return {a.value + b.value, [&](std::size_t k) { return a.by[k] + b.by[k]; }};
  }
  friend Dual operator-(const Dual& a, const Dual& b) {
    return {a.value - b.value, [&](std::size_t k) { return a.by[k] - b.by[k]; }};
  }
  friend Dual operator*(const Dual& a, const Dual& b) {
    return {a.value * b.value, [&](std::size_t k) { return a.by[k] * b.value + a.value * b.by[k]; }};
  }
  friend Dual operator*(float a, const Dual& b) { return b.chained(a * b.value, a); }
  friend Dual operator/(const Dual& a, const Dual& b) {
    const float inverse = 1 / b.value;
    const float ratio = a.value * inverse;
    return {ratio, [&](std::size_t k) { return (a.by[k] - ratio * b.by[k]) * inverse; }};
  }
  friend Dual operator-(const Dual& a) { return -1.0F * a; }
  friend Dual larger(const Dual& a, const Dual& b) {
    const bool first = a.value > b.value;
    return {first ? a.value : b.value, [&](std::size_t k) {
              const float x = a.by[k];
              const float y = b.by[k];
              return first ? x : y;
            }};
  }
};

inline float larger(float a, float b) { return a > b ? a : b; }
template <class A, class B>
auto smaller(const A& a, const B& b) {
  return -larger(-a, -b);
}

/// To 3e-7. Arguments are held within ±40, so that products of results stay normal numbers.
inline float exp(float x) {
  constexpr float rounder = 0x1.8p23F;
  const float held = larger(x < 40 ? x : 40, -40);
  const float shifted = held * 1.44269504F + rounder;
  const float doublings = shifted - rounder;
  const float r = (held - doublings * 0.693359375F) + doublings * 2.12194440e-4F;
  const float sum = 1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * (1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720))))));
  return sum * std::bit_cast<float>((std::bit_cast<std::uint32_t>(shifted) + 127) << 23U);
}
inline float sigmoid(float x) { return 1 / (1 + exp(-x)); }
inline float sqrt(float x) { return std::sqrt(x); }
inline float log(float x) { return std::log(x); }

template <std::size_t n>
Dual<n> exp(const Dual<n>& x) {
  const float result = exp(x.value);
  return x.chained(result, result);
}
template <std::size_t n>
Dual<n> sigmoid(const Dual<n>& x) {
  const float result = sigmoid(x.value);
  return x.chained(result, result * (1 - result));
}
template <std::size_t n>
Dual<n> sqrt(const Dual<n>& x) {
  const float result = std::sqrt(x.value);
  return x.chained(result, 0.5F / result);
}
template <std::size_t n>
Dual<n> log(const Dual<n>& x) {
  return x.chained(std::log(x.value), 1 / x.value);
}

}  // namespace backsolve::nn::dual
