#include <backsolve/core/number.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/numeric/gram.hpp>

#include <algorithm>
#include <array>

namespace backsolve::numeric {

void add_gram(const std::complex<float>* x, std::size_t rows, std::size_t columns, float scale,
              std::complex<float>* sum) {
  const std::size_t stride = 2 * round_up(columns, gram_padding);
  const auto* parts = reinterpret_cast<const float*>(x);
  with_widest_vectors([=](auto vector_width) {
    using P = Pack<float, decltype(vector_width)>;
    constexpr std::size_t lanes = sizeof(P) / sizeof(float);
    constexpr std::size_t packs = sizeof(P) == 64 ? 2 : 1;  // as many sums as the registers hold
    constexpr std::size_t height = 4;
    constexpr std::size_t width = packs * lanes / 2;
    for (std::size_t top = 0; top < columns; top += height) {
      for (std::size_t left = 0; left < std::min(top + height, columns); left += width) {
        // The real and then the imaginary part of each of the tile's rows, times its interleaved columns.
        P products[2 * height][packs] = {};
        for (const float* row = parts; row < parts + rows * stride; row += stride) {
          for (std::size_t p = 0; p < packs; ++p) {
            P value;
            load(value, row + 2 * left + p * lanes);
            for (std::size_t r = 0; r < 2 * height; ++r) products[r][p] += row[2 * top + r] * value;
          }
        }
        std::array<float, 2 * height * 2 * width> tile;
        for (std::size_t r = 0; r < 2 * height; ++r) {
          for (std::size_t p = 0; p < packs; ++p) store(products[r][p], &tile[(r * packs + p) * lanes]);
        }
        for (std::size_t m = top; m < std::min(top + height, columns); ++m) {
          const float* real = &tile[(m - top) * 4 * width];
          const float* imaginary = real + 2 * width;
          auto* out = reinterpret_cast<float*>(sum + m * columns + left);
          for (std::size_t n = 0, count = std::min(width, m + 1 - std::min(left, m + 1)); n < count; ++n) {
            out[2 * n] += scale * (real[2 * n] + imaginary[2 * n + 1]);
            out[2 * n + 1] += scale * (real[2 * n + 1] - imaginary[2 * n]);
          }
        }
      }
    }
  });
}

}  // namespace backsolve::numeric
