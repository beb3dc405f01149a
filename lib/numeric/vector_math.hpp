#pragma once

#include <backsolve/core/parallel.hpp>
#include <backsolve/core/simd.hpp>

#include <algorithm>
#include <complex>
#include <span>

namespace backsolve::numeric {

/// Elements that a chain of short loops keeps in the first-level cache, and that single precision sums well.
inline constexpr std::size_t vector_block = 1024;

/// Calls `body(begin, end)` on blocks of [0, count), on all threads and compiled for the widest vectors, and adds up
/// the `std::array<double, N>` that it returns.
template <class Body>
auto sum_blocks(std::size_t count, const Body& body) {
  return parallel_sums(count, element_grain, [&](Range range) {
    decltype(body(0, 0)) total{};
    with_widest_vectors([&](auto /*width*/) {
      for (std::size_t begin = range.begin; begin < range.end; begin += vector_block) {
        const auto sums = body(begin, std::min(range.end, begin + vector_block));
        for (std::size_t i = 0; i < total.size(); ++i) total[i] += sums[i];
      }
    });
    return total;
  });
}

/// Calls `body(i)` for every element, in the same way. The calls must be independent.
template <class Body>
void for_each_element(std::size_t count, const Body& body) {
  sum_blocks(count, [&](std::size_t begin, std::size_t end) {
    const Body local = body;  // so that stores cannot alias what it captured by value
#pragma omp simd
    for (std::size_t i = begin; i < end; ++i) local(i);
    return std::array<double, 1>{};
  });
}

/// The sum of `term(i)`.
template <class Term>
double sum_of(std::size_t count, const Term& term) {
  return sum_blocks(count, [&](std::size_t begin, std::size_t end) {
    const Term local = term;
    decltype(term(0)) sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = begin; i < end; ++i) sum += local(i);
    return std::array<double, 1>{sum};
  })[0];
}

template <class Values, class Others>
double dot(const Values& a, const Others& b) {
  return sum_of(a.size(), [x = a.data(), y = b.data()](std::size_t i) { return x[i] * y[i]; });
}

/// sum += scale · x, and sum += scale · x · y element by element.
template <class T>
void add_scaled(double scale, std::span<const T> x, std::span<T> sum) {
  for_each_element(
      sum.size(), [by = static_cast<T>(scale), a = x.data(), out = sum.data()](std::size_t i) { out[i] += by * a[i]; });
}
template <class T>
void add_product(double scale, std::span<const T> x, std::span<const T> y, std::span<T> sum) {
  for_each_element(sum.size(), [by = static_cast<T>(scale), a = x.data(), b = y.data(),
                                out = sum.data()](std::size_t i) { out[i] += by * a[i] * b[i]; });
}

/// The dot product on one thread, for a few hundred elements. Four sums hide the latency of each other's additions.
inline double short_dot(const double* a, const double* b, std::size_t count) {
  double total = 0;
  with_widest_vectors([&total, a, b, count](auto width) {
    using P = Pack<double, decltype(width)>;
    constexpr std::size_t lanes = sizeof(P) / sizeof(double);
    P sums[4] = {};
    const auto add = [&](P& sum, std::size_t first) {
      P x;
      P y;
      load(x, a + first);
      load(y, b + first);
      sum += x * y;
    };
    std::size_t i = 0;
    for (; i + 4 * lanes <= count; i += 4 * lanes) {
      for (std::size_t k = 0; k < 4; ++k) add(sums[k], i + k * lanes);
    }
    for (; i + lanes <= count; i += lanes) add(sums[0], i);
    double sum = 0;
    for (; i < count; ++i) sum += a[i] * b[i];
    const P all = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    double half[lanes / 2];
    for (std::size_t k = 0; k < lanes / 2; ++k) half[k] = all[k] + all[k + lanes / 2];
    for (const double part : half) sum += part;
    total = sum;
  });
  return total;
}

/// Complex numbers change their layout in squares of this side, whose rows fill cache lines.
inline constexpr std::size_t square_side = 8;

/// out(j, i) = in(i, j) for a square of `square_side` complex numbers a side.
template <class T>
[[gnu::always_inline]] inline void transpose_square(const std::complex<T>* in, std::size_t in_stride,
                                                    std::complex<T>* out, std::size_t out_stride) {
  if constexpr (sizeof(std::complex<T>) == sizeof(double)) {
    using Four = Pack<double, VectorWidth<32>>;
    for (std::size_t i = 0; i < square_side; i += 4) {
      for (std::size_t j = 0; j < square_side; j += 4) {
        std::array<Four, 4> row;
        for (std::size_t r = 0; r < 4; ++r) load(row[r], in + (i + r) * in_stride + j);
        const Four a = __builtin_shufflevector(row[0], row[1], 0, 4, 2, 6);
        const Four b = __builtin_shufflevector(row[0], row[1], 1, 5, 3, 7);
        const Four c = __builtin_shufflevector(row[2], row[3], 0, 4, 2, 6);
        const Four d = __builtin_shufflevector(row[2], row[3], 1, 5, 3, 7);
        row = {__builtin_shufflevector(a, c, 0, 1, 4, 5), __builtin_shufflevector(b, d, 0, 1, 4, 5),
               __builtin_shufflevector(a, c, 2, 3, 6, 7), __builtin_shufflevector(b, d, 2, 3, 6, 7)};
        for (std::size_t r = 0; r < 4; ++r) store(row[r], reinterpret_cast<T*>(out + (j + r) * out_stride + i));
      }
    }
  } else {
    for (std::size_t j = 0; j < square_side; ++j) {
      for (std::size_t i = 0; i < square_side; ++i) out[j * out_stride + i] = in[i * in_stride + j];
    }
  }
}

/// The cosine and sine of 2π·turns to 2e-7, for floats or packs of them below 2²² turns, without branches.
template <class F>
[[gnu::always_inline]] inline void unit_phasor(const F& turns, F& cosine, F& sine) {
  constexpr float shifter = 0x1.8p23F;  // adding it drops the fraction
  const F half_angle = (turns - ((turns + shifter) - shifter)) * 3.14159265358979F;
  const F z = half_angle * half_angle;
  const F s =
      half_angle *
      (1.0F + z * (-1.0F / 6 + z * (1.0F / 120 + z * (-1.0F / 5040 + z * (1.0F / 362880 + z * (-1.0F / 39916800))))));
  const F c =
      1.0F +
      z * (-1.0F / 2 +
           z * (1.0F / 24 + z * (-1.0F / 720 + z * (1.0F / 40320 + z * (-1.0F / 3628800 + z * (1.0F / 479001600))))));
  cosine = (c - s) * (c + s);
  sine = 2.0F * s * c;
}

}  // namespace backsolve::numeric
