#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/numeric/column_products.hpp>

#include <algorithm>

namespace backsolve::numeric {
namespace {

constexpr std::size_t depth = 512;  // of the columns at a time: a tile's right columns stay in the first cache
constexpr std::size_t panel = 96;   // left columns that stay in the second
constexpr std::size_t step = 32;    // rows of a factor that are finished together

using Four = Pack<double, VectorWidth<32>>;

/// The sums of the lanes of four registers.
template <class P>
[[gnu::always_inline]] inline void add_lanes(const P (&packs)[4], Four& sums) {
  if constexpr (sizeof(P) == 16) {
    for (std::size_t i = 0; i < 4; ++i) sums[i] = packs[i][0] + packs[i][1];
  } else {
    Four v[4];
    for (std::size_t i = 0; i < 4; ++i) {
      if constexpr (sizeof(P) == 32) {
        v[i] = packs[i];
      } else {
        v[i] = __builtin_shufflevector(packs[i], packs[i], 0, 1, 2, 3) +
               __builtin_shufflevector(packs[i], packs[i], 4, 5, 6, 7);
      }
    }
    const Four a = __builtin_shufflevector(v[0], v[1], 0, 4, 2, 6) + __builtin_shufflevector(v[0], v[1], 1, 5, 3, 7);
    const Four b = __builtin_shufflevector(v[2], v[3], 0, 4, 2, 6) + __builtin_shufflevector(v[2], v[3], 1, 5, 3, 7);
    sums = __builtin_shufflevector(a, b, 0, 1, 4, 5) + __builtin_shufflevector(a, b, 2, 3, 6, 7);
  }
}

/// Tiles with no entry (i, j) such that i <= j + `lead` are left out. Tiles at the edges repeat their last column.
void add_tiles(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c, double scale,
               std::size_t lead) {
  with_widest_vectors([=](auto vector_width) {
    using P = Pack<double, decltype(vector_width)>;
    constexpr std::size_t width = sizeof(P) == 64 ? 6 : 3;  // as many sums as the registers hold
    for (std::size_t first = 0; first < a.rows; first += depth) {
      const std::size_t end = std::min(a.rows, first + depth);
      for (std::size_t left = 0; left < b.columns; left += width) {
        const double* rights[width];
        for (std::size_t j = 0; j < width; ++j) rights[j] = b.data + std::min(left + j, b.columns - 1) * b.stride;
        for (std::size_t top = 0; top < std::min(a.columns, left + width + lead); top += 4) {
          const double* lefts[4];
          for (std::size_t i = 0; i < 4; ++i) lefts[i] = a.data + std::min(top + i, a.columns - 1) * a.stride;
          P products[width][4] = {};
          for (std::size_t k = first; k < end; k += sizeof(P) / sizeof(double)) {
            P y[width];
            for (std::size_t j = 0; j < width; ++j) load(y[j], rights[j] + k);
            for (std::size_t i = 0; i < 4; ++i) {
              P x;
              load(x, lefts[i] + k);
              for (std::size_t j = 0; j < width; ++j) products[j][i] += x * y[j];
            }
          }
          Four sums[width];
#pragma GCC unroll 6
          for (std::size_t j = 0; j < width; ++j) add_lanes(products[j], sums[j]);
          for (std::size_t j = 0; j < std::min(width, b.columns - left); ++j) {
            double* out = c.data + (left + j) * c.stride + top;
            if (top + 4 > a.columns) {
              for (std::size_t i = 0; top + i < a.columns; ++i) out[i] += scale * sums[j][i];
              continue;
            }
            Four old;
            load(old, out);
            store(old + scale * sums[j], out);
          }
        }
      }
    }
  });
}

/// b = r⁻ᵀ b for up to `step` rows, with the columns of b side by side in the registers.
void solve_strip(MatrixView<const double> r, MatrixView<double> b) {
  with_widest_vectors([=](auto vector_width) {
    using P = Pack<double, decltype(vector_width)>;
    constexpr std::size_t lanes = sizeof(P) / sizeof(double);
    for (std::size_t left = 0; left < b.columns; left += 4 * lanes) {
      const std::size_t count = std::min(4 * lanes, b.columns - left);
      alignas(64) double rows[step][4 * lanes] = {};
      for (std::size_t j = 0; j < count; ++j) {
        for (std::size_t i = 0; i < b.rows; ++i) rows[i][j] = b.data[(left + j) * b.stride + i];
      }
      for (std::size_t i = 0; i < b.rows; ++i) {
        const double* column = r.data + i * r.stride;
        P rest[4];
        for (std::size_t p = 0; p < 4; ++p) load(rest[p], &rows[i][p * lanes]);
        for (std::size_t k = 0; k < i; ++k) {
          for (std::size_t p = 0; p < 4; ++p) {
            P known;
            load(known, &rows[k][p * lanes]);
            rest[p] -= column[k] * known;
          }
        }
        for (std::size_t p = 0; p < 4; ++p) store(rest[p] * (1 / column[i]), &rows[i][p * lanes]);
      }
      for (std::size_t j = 0; j < count; ++j) {
        for (std::size_t i = 0; i < b.rows; ++i) b.data[(left + j) * b.stride + i] = rows[i][j];
      }
    }
  });
}

/// Cholesky's factor of up to `step` rows, a row at a time.
bool factor_corner(MatrixView<double> corner) {
  double rows[step][step];
  const std::size_t size = corner.rows;
  for (std::size_t i = 0; i < size; ++i) {
    double* row = rows[i];
    for (std::size_t j = i; j < size; ++j) row[j] = corner(i, j);
    for (std::size_t k = 0; k < i; ++k) {
      for (std::size_t j = i; j < size; ++j) row[j] -= rows[k][i] * rows[k][j];
    }
    if (!(row[i] > 0 && row[i] < infinity)) return false;
    const double inverse = 1 / std::sqrt(row[i]);
    for (std::size_t j = i; j < size; ++j) corner(i, j) = row[j] *= inverse;
  }
  return true;
}

}  // namespace

void add_column_products(MatrixView<const double> a, MatrixView<const double> b, MatrixView<double> c, double scale) {
  add_tiles(a, b, c, scale, a.columns);
}

// An odd number of cache lines to a column keeps neighbours from evicting each other.
UpperMatrix::UpperMatrix(std::size_t size)
    : size_(size), stride_(round_up(size, 2 * column_grain) + column_grain), values_(size * stride_) {}

void UpperMatrix::set_zero() {
  parallel_ranges(size_, 256, [&](Range range) {
    for (std::size_t j = range.begin; j < range.end; ++j)
      std::fill_n(&view()(0, j), std::min(size_, j + column_grain + 1), 0);
  });
}

void UpperMatrix::add_gram(MatrixView<const double> rows) {
  const std::size_t height = size_ < 4 * panel * thread_count() ? panel / 4 : panel;
  parallel_tasks(ceil_div(size_, height), [&](std::size_t task) {
    const std::size_t top = task * height;
    const std::size_t count = std::min(height, size_ - top);
    add_tiles(rows.block(0, top, rows.rows, count), rows.block(0, top, rows.rows, size_ - top),
              view().block(top, top, count, size_ - top), 1, 0);
  });
}

bool UpperMatrix::factor(const UpperMatrix& a, const Vector& shift) {
  const MatrixView<double> r = view();
  const std::size_t strips = ceil_div(size_, step);
  // Each thread keeps to the same columns throughout, which then stay in its cache.
  const auto for_own_strips = [&](std::size_t first, const auto& body) {
    const std::size_t parts = size_ < 8 * step ? 1 : thread_count();
    parallel_ranges(parts, 1, [&](Range range) {
      for (std::size_t strip = range.begin; strip < strips; strip += parts) {
        if (strip >= first) body(strip * step, std::min(step, size_ - strip * step));
      }
    });
  };
  for (std::size_t top = 0; top < size_; top += step) {
    const std::size_t height = std::min(step, size_ - top);
    const MatrixView<double> corner = r.block(top, top, height, height);
    bool is_positive = true;
    for_own_strips(top / step, [&](std::size_t left, std::size_t width) {
      for (std::size_t j = left; j < left + width; ++j) std::copy_n(&a.view()(top, j), height, &r(top, j));
      add_column_products(r.block(0, top, top, height), r.block(0, left, top, width), r.block(top, left, height, width),
                          -1);
      if (left > top) return;
      for (std::size_t i = 0; i < height; ++i) corner(i, i) += shift[static_cast<Index>(top + i)];
      is_positive = factor_corner(corner);
    });
    if (!is_positive) return false;
    for_own_strips(top / step + 1, [&](std::size_t left, std::size_t width) {
      solve_strip(corner, r.block(top, left, height, width));
    });
  }
  return true;
}

Vector UpperMatrix::solve(Vector b) const {
  solve_from_factor(view().transposed(), numeric::view(b));
  return b;
}

}  // namespace backsolve::numeric
