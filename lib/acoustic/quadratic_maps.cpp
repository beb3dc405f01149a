#include <backsolve/acoustic/quadratic_maps.hpp>
#include <backsolve/core/number.hpp>

namespace backsolve::acoustic {
namespace {

// vᴴCv = Re Σ_m conj(v_m)·t_m with t = L v, where L is twice C's lower triangle plus its diagonal. With L = A + iB and
// v = x + iy, three real products serve for the usual four:
//     t = A(x + y) − (A + B)y + i·[A(x + y) + (B − A)x]
// Rows of L go four at a time, and points go across the vector lanes.
constexpr std::size_t block_rows = 4;
constexpr std::size_t products = 3;

std::size_t packed_size(std::size_t rows) { return products * rows * (rows + block_rows) / 2; }

/// In the order of use: (block of rows, column, product, row).
void pack(const Beamformer& beamformer, const std::complex<float>* matrix, float* packed) {
  const std::size_t channels = beamformer.channels();
  const auto gain = static_cast<float>(beamformer.gain());
  for (std::size_t top = 0; top < channels; top += block_rows) {
    for (std::size_t n = 0; n < top + block_rows; ++n, packed += products * block_rows) {
      for (std::size_t r = 0, m = top; r < block_rows; ++r, ++m) {
        std::complex<float> entry = 0;
        if (m < channels && n < m) entry = 2 * gain * matrix[m * channels + n];
        if (m < channels && n == m && !beamformer.diagonal_removed) entry = matrix[m * channels + n].real();
        packed[r] = entry.real();
        packed[block_rows + r] = entry.real() + entry.imag();
        packed[2 * block_rows + r] = entry.imag() - entry.real();
      }
    }
  }
}

/// `inputs` is (product, row, point): x + y, then y, then x.
template <class P, std::size_t packs>
[[gnu::always_inline]] inline void quadratic_form(const float* packed, const float* inputs, std::size_t rows,
                                                  float* out) {
  constexpr std::size_t lanes = sizeof(P) / sizeof(float);
  constexpr std::size_t width = packs * lanes;
  P total[packs] = {};
  for (std::size_t top = 0; top < rows; top += block_rows) {
    P sums[products][block_rows][packs] = {};
    for (std::size_t n = 0; n < top + block_rows; ++n, packed += products * block_rows) {
#pragma GCC unroll 3
      for (std::size_t k = 0; k < products; ++k) {
        P value[packs];
        for (std::size_t p = 0; p < packs; ++p) load(value[p], inputs + (k * rows + n) * width + p * lanes);
        for (std::size_t r = 0; r < block_rows; ++r) {
          for (std::size_t p = 0; p < packs; ++p) sums[k][r][p] += packed[k * block_rows + r] * value[p];
        }
      }
    }
#pragma GCC unroll 4
    for (std::size_t r = 0; r < block_rows; ++r) {
      for (std::size_t p = 0; p < packs; ++p) {
        P x;
        P y;
        load(y, inputs + (rows + top + r) * width + p * lanes);
        load(x, inputs + (2 * rows + top + r) * width + p * lanes);
        total[p] += x * (sums[0][r][p] - sums[1][r][p]) + y * (sums[0][r][p] + sums[2][r][p]);
      }
    }
  }
  for (std::size_t p = 0; p < packs; ++p) store(total[p], out + p * lanes);
}

}  // namespace

void quadratic_maps(const Beamformer& beamformer, Role role, std::span<const Point> points,
                    std::span<const double> frequencies, std::span<const std::complex<float>> matrices,
                    std::span<float> maps) {
  const std::size_t rows = round_up(beamformer.channels(), block_rows);
  const Array packed(Type::float32, {frequencies.size(), packed_size(rows)});
  float* const triangles = packed.values<float>().data();
  parallel_tasks(frequencies.size(), [&](std::size_t l) {
    pack(beamformer, &matrices[l * square(beamformer.channels())], triangles + l * packed_size(rows));
  });
  parallel_ranges(points.size(), 32, [&](Range range) {
    with_widest_vectors([&](auto vector_width) {
      using P = Pack<float, decltype(vector_width)>;
      constexpr std::size_t packs = sizeof(P) == 64 ? 2 : 1;  // as many sums as the registers hold
      constexpr std::size_t width = packs * sizeof(P) / sizeof(float);
      SteeringTile tile(beamformer, role, rows, width);
      Buffer<float> inputs(products * rows * width);
      float* const sum = inputs.data();
      float* const y = sum + rows * width;
      float* const x = y + rows * width;
      std::array<float, width> forms{};
      for (std::size_t first = range.begin; first < range.end; first += width) {
        const std::size_t count = std::min(width, range.end - first);
        tile.place(points.subspan(first, count));
        for (std::size_t l = 0; l < frequencies.size(); ++l) {
          tile.vectors(frequencies[l], x, y);
          for (std::size_t i = 0; i < rows * width; ++i) sum[i] = x[i] + y[i];
          quadratic_form<P, packs>(triangles + l * packed_size(rows), inputs.data(), rows, forms.data());
          std::copy_n(forms.begin(), count, &maps[l * points.size() + first]);
        }
      }
    });
  });
}

}  // namespace backsolve::acoustic
