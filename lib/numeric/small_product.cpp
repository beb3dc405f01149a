#include <backsolve/core/simd.hpp>
#include <backsolve/numeric/small_product.hpp>

#include <algorithm>
#include <array>

namespace backsolve::numeric {
namespace {

struct Factors {
  MatrixView<const float> a;
  MatrixView<const float> b;
  MatrixView<float> c;
  bool add;

  /// The part of c from (i, j) on that fits the registers.
  template <class P, std::size_t rows, std::size_t packs>
  [[gnu::always_inline]] void tile(std::size_t i, std::size_t j) const {
    constexpr std::size_t lanes = sizeof(P) / sizeof(float);
    const std::size_t down = a.by_columns ? 1 : a.stride;
    const std::size_t along = a.by_columns ? a.stride : 1;
    P sums[rows][packs] = {};
    const float* left = a.data + i * down;
    const float* right = b.data + j;
#pragma GCC unroll 2
    for (std::size_t k = a.columns; k > 0; --k, left += along, right += b.stride) {
      P factors[packs];
#pragma GCC unroll 4
      for (std::size_t p = 0; p < packs; ++p) load(factors[p], right + p * lanes);
#pragma GCC unroll 8
      for (std::size_t r = 0; r < rows; ++r) {
#pragma GCC unroll 4
        for (std::size_t p = 0; p < packs; ++p) sums[r][p] += left[r * down] * factors[p];
      }
    }
    float* const corner = c.data + i * c.stride + j;
    const std::size_t stride = c.stride;
    const bool adds = add;
#pragma GCC unroll 8
    for (std::size_t r = 0; r < rows; ++r) {
#pragma GCC unroll 4
      for (std::size_t p = 0; p < packs; ++p) {
        P old = {};
        if (adds) load(old, corner + r * stride + p * lanes);
        store(P(old + sums[r][p]), corner + r * stride + p * lanes);
      }
    }
  }

  template <class P, std::size_t rows>
  [[gnu::always_inline]] void band(std::size_t i) const {
    constexpr std::size_t lanes = sizeof(P) / sizeof(float);
    std::size_t j = 0;
    for (; j + 2 * lanes <= c.columns; j += 2 * lanes) tile<P, rows, 2>(i, j);
    if constexpr (lanes == small_product_grain) {
      if (j < c.columns) tile<P, rows, 1>(i, j);
    }
  }
};

}  // namespace

void multiply_small(MatrixView<const float> a, MatrixView<const float> b, MatrixView<float> c, bool add) {
  with_widest_vectors([&](auto width) {
    using P = Pack<float, decltype(width)>;
    const Factors factors{a, b, c, add};
    std::size_t i = 0;
    // Fewer than four rows leave the multipliers waiting, so eight are split evenly.
    for (; i + 6 <= c.rows && c.rows - i != 8; i += 6) factors.band<P, 6>(i);
    for (; i + 4 <= c.rows; i += 4) factors.band<P, 4>(i);
    for (; i < c.rows; ++i) factors.band<P, 1>(i);
  });
}

void copy_by_rows(MatrixView<const float> from, MatrixView<float> to) {
  if (!from.by_columns) {
    for (std::size_t i = 0; i < to.rows; ++i) std::copy_n(&from(i, 0), to.columns, &to(i, 0));
    return;
  }
  using Four = Pack<float, VectorWidth<16>>;
  const std::size_t rows = to.rows / 4 * 4;
  const std::size_t columns = to.columns / 4 * 4;
  for (std::size_t j = 0; j < columns; j += 4) {
    for (std::size_t i = 0; i < rows; i += 4) {
      std::array<Four, 4> in;
      for (std::size_t k = 0; k < 4; ++k) load(in[k], from.data + (j + k) * from.stride + i);
      for (int round = 0; round < 2; ++round) {
        in = {__builtin_shufflevector(in[0], in[2], 0, 4, 1, 5), __builtin_shufflevector(in[0], in[2], 2, 6, 3, 7),
              __builtin_shufflevector(in[1], in[3], 0, 4, 1, 5), __builtin_shufflevector(in[1], in[3], 2, 6, 3, 7)};
      }
      for (std::size_t k = 0; k < 4; ++k) store(in[k], to.data + (i + k) * to.stride + j);
    }
  }
  for (std::size_t i = 0; i < to.rows; ++i) {
    for (std::size_t j = i < rows ? columns : 0; j < to.columns; ++j) to(i, j) = from(i, j);
  }
}

}  // namespace backsolve::numeric
