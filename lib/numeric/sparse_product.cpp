#include <backsolve/core/memory.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/numeric/small_product.hpp>
#include <backsolve/numeric/sparse_product.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>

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

struct Entry {
  float value;
  std::uint32_t offset;  // of its row in the block
};

/// Adds each row's entries times the block to that row of `sums`.
void add_block(const Entry* entries, const std::vector<std::size_t>& ends, const float* block, MatrixView<float> sums) {
  with_widest_vectors([&](auto width) {
    using P = Pack<float, decltype(width)>;
    constexpr std::size_t lanes = sizeof(P) / sizeof(float);
    constexpr std::size_t packs = block_columns / lanes;
    const Entry* entry = entries;
    for (std::size_t i = 0; i < ends.size(); ++i) {
      float* out = sums.data + i * sums.stride;
      P row[packs];
#pragma GCC unroll 16
      for (std::size_t p = 0; p < packs; ++p) load(row[p], out + p * lanes);
      for (const Entry* end = entries + ends[i]; entry < end; ++entry) {
        const float* factors = block + entry->offset;
#pragma GCC unroll 16
        for (std::size_t p = 0; p < packs; ++p) {
          P factor;
          load(factor, factors + p * lanes);
          row[p] += entry->value * factor;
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
  std::vector<Entry> entries(a.rows * block_rows + 1);
  std::vector<std::size_t> ends(a.rows);
  const std::size_t along = a.by_columns ? a.stride : 1;
  const std::size_t blocks = (b.rows + block_rows - 1) / block_rows;
  for (std::size_t k = 0; k < blocks; ++k) {
    const std::size_t first = k * b.rows / blocks;
    const std::size_t height = (k + 1) * b.rows / blocks - first;
    for (std::size_t i = 0, count = 0; i < a.rows; ends[i++] = count) {
      const float* value = &a(i, first);
      for (std::uint32_t offset = 0; offset < height * block_columns; offset += block_columns, value += along) {
        entries[count] = {*value, offset};
        count += std::bit_cast<std::uint32_t>(*value) << 1U != 0 ? 1 : 0;
      }
    }
    for (std::size_t j = 0; j < c.columns; j += block_columns) {
      const std::size_t length = std::min(block_columns, c.columns - j);
      copy_by_rows(b.block(first, j, height, length), {block.data(), height, length, block_columns});
      add_block(entries.data(), ends, block.data(),
                j < whole ? c.block(0, j, c.rows, length) : MatrixView<float>{last.data(), c.rows, block_columns});
    }
  }
  for (std::size_t i = 0; i < c.rows; ++i) {
    for (std::size_t j = whole; j < c.columns; ++j) c.data[i * c.stride + j] += last[i * block_columns + j - whole];
  }
  return true;
}

}  // namespace backsolve::numeric
