#include <backsolve/core/memory.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/numeric/small_product.hpp>
#include <backsolve/numeric/sparse_product.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <utility>

namespace backsolve::numeric {
namespace {

/// Each entry takes a load for each multiplication, where a dense product shares one among six.
constexpr double most_density = 0.4;
/// A block of b fills the first-level cache.
constexpr std::size_t block_columns = 64;
constexpr std::size_t block_rows = 112;

bool is_sparse(MatrixView<const float> a) {
  const MatrixView<const float> stored = a.by_columns ? a.transposed() : a;
  std::size_t seen = 0;
  std::ptrdiff_t present = 0;
  for (std::size_t i = 0; i < stored.rows; i += 1 + stored.rows / 8, seen += stored.columns)
    present += std::count_if(&stored(i, 0), &stored(i, 0) + stored.columns, [](float value) { return value != 0; });
  return static_cast<double>(present) < most_density * static_cast<double>(seen);
}

/// For each set of eight flags, the positions of those that are raised, a byte each, and their number.
struct Raised {
  std::uint64_t positions = 0;
  std::size_t count = 0;
};
constexpr auto raised = [] {
  std::array<Raised, 256> table{};
  for (std::size_t flags = 0; flags < table.size(); ++flags) {
    for (std::uint64_t bit = 0; bit < 8; ++bit) {
      if (((flags >> bit) & 1U) != 0) table[flags].positions |= bit << (8 * table[flags].count++);
    }
  }
  return table;
}();
static_assert(std::endian::native == std::endian::little);

/// The columns in which each row of a block of a is not zero.
struct Pattern {
  explicit Pattern(std::size_t rows) : columns(rows * block_rows + 8), ends(rows) {}

  void find(MatrixView<const float> a) {
    with_widest_vectors([&, out = columns.data(), length = a.columns](auto /*width*/) {
      constexpr std::uint64_t ones = 0x0101010101010101;
      std::array<std::uint8_t, block_rows> flags{};
      for (std::size_t i = 0, count = 0; i < a.rows; ends[i++] = count) {
        const float* row = a.data + i * a.stride;
        for (std::size_t j = 0; j < length; ++j) flags[j] = row[j] != 0 ? 1 : 0;
        for (std::size_t j = 0; j < length; j += 8) {
          std::uint64_t word = 0;
          std::memcpy(&word, &flags[j], 8);
          const Raised& own = raised[(word * 0x0102040810204080) >> 56U];
          word = own.positions + j * ones;
          std::memcpy(out + count, &word, 8);
          count += own.count;
        }
      }
    });
  }

  std::vector<std::uint8_t> columns;
  std::vector<std::size_t> ends;
};

/// sums += a · block.
void add_block(MatrixView<const float> a, const Pattern& pattern, const float* block, MatrixView<float> sums) {
  with_widest_vectors([&](auto width) {
    using P = Pack<float, decltype(width)>;
    constexpr std::size_t lanes = sizeof(P) / sizeof(float);
    constexpr std::size_t packs = block_columns / lanes;
    const std::uint8_t* const columns = pattern.columns.data();
    const std::uint8_t* entry = columns;
    for (std::size_t i = 0; i < a.rows; ++i) {
      const float* values = a.data + i * a.stride;
      float* out = sums.data + i * sums.stride;
      P row[packs];
#pragma GCC unroll 16
      for (std::size_t p = 0; p < packs; ++p) load(row[p], out + p * lanes);
      for (const std::uint8_t* end = columns + pattern.ends[i]; entry < end; ++entry) {
        const float* factors = block + *entry * block_columns;
#pragma GCC unroll 16
        for (std::size_t p = 0; p < packs; ++p) {
          P factor;
          load(factor, factors + p * lanes);
          row[p] += values[*entry] * factor;
        }
      }
#pragma GCC unroll 16
      for (std::size_t p = 0; p < packs; ++p) store(row[p], out + p * lanes);
    }
  });
}

}  // namespace

bool multiply_sparse(MatrixView<const float> a, MatrixView<const float> b, MatrixView<float> c, bool add) {
  if (a.rows < 16 || c.columns < 2 * block_columns || !is_sparse(a)) return false;
  for (std::size_t i = 0; i < c.rows && !add; ++i) std::fill_n(&c(i, 0), c.columns, 0);
  // The last columns gather in a full block of their own.
  const std::size_t whole = c.columns / block_columns * block_columns;
  Buffer<float> last(c.rows * block_columns);
  Buffer<float> block(block_rows * block_columns);
  Pattern pattern(a.rows);
  Buffer<float> by_rows(a.by_columns ? a.rows * a.columns : 0);
  if (a.by_columns) {
    const MatrixView<float> copy{by_rows.data(), a.rows, a.columns};
    copy_by_rows(std::exchange(a, copy), copy);
  }
  const std::size_t blocks = (b.rows + block_rows - 1) / block_rows;
  for (std::size_t k = 0; k < blocks; ++k) {
    const std::size_t first = k * b.rows / blocks;
    const std::size_t height = (k + 1) * b.rows / blocks - first;
    pattern.find(a.block(0, first, a.rows, height));
    for (std::size_t j = 0; j < c.columns; j += block_columns) {
      const std::size_t length = std::min(block_columns, c.columns - j);
      copy_by_rows(b.block(first, j, height, length), {block.data(), height, length, block_columns});
      add_block(a.block(0, first, a.rows, height), pattern, block.data(),
                j < whole ? c.block(0, j, c.rows, length) : MatrixView<float>{last.data(), c.rows, block_columns});
    }
  }
  for (std::size_t i = 0; i < c.rows; ++i) {
    for (std::size_t j = whole; j < c.columns; ++j) c.data[i * c.stride + j] += last[i * block_columns + j - whole];
  }
  return true;
}

}  // namespace backsolve::numeric
