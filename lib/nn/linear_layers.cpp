#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/nn/layers.hpp>
#include <backsolve/numeric/fft.hpp>
#include <backsolve/numeric/small_product.hpp>
#include <backsolve/numeric/sparse_product.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <stdexcept>

namespace backsolve::nn {
namespace {

using View = numeric::MatrixView<float>;

bool is_small(View matrix) {
  return matrix.rows * matrix.columns <= 20000 && matrix.rows % numeric::small_product_grain == 0 &&
         matrix.columns % numeric::small_product_grain == 0;
}

void multiply_large(View a, View b, View c, bool add) {
  if (!numeric::multiply_sparse(a, b, c, add)) numeric::multiply(a, b, c, 1, add ? 1 : 0);
}

/// y = x m, or y += x m.
void multiply_rows(View x, View matrix, View y, bool add) {
  if (!is_small(matrix)) return multiply_large(x, matrix, y, add);
  Buffer<float> by_rows(matrix.by_columns ? matrix.rows * matrix.columns : 0);
  if (matrix.by_columns) {
    const View copy{by_rows.data(), matrix.rows, matrix.columns};
    numeric::copy_by_rows(std::exchange(matrix, copy), copy);
  }
  parallel_ranges(x.rows, 1536, [&](Range rows) {
    numeric::multiply_small(x.block(rows.begin, 0, rows.size(), x.columns), matrix,
                            y.block(rows.begin, 0, rows.size(), y.columns), add);
  });
}

/// matrix += aᵀ b.
void add_outer_products(View a, View b, View matrix) {
  if (!is_small(matrix)) return multiply_large(a.transposed(), b, matrix, true);
  constexpr std::size_t cached_rows = 64;
  for (std::size_t first = 0; first < a.rows; first += cached_rows) {
    const std::size_t count = std::min(cached_rows, a.rows - first);
    numeric::multiply_small(a.block(first, 0, count, a.columns).transposed(), b.block(first, 0, count, b.columns),
                            matrix, true);
  }
}

void add_mapped(const ItemMap& apply, const Tensor& x, const Tensor& sums) {
  Buffer<float> mapped(sums.layout().item_size());
  for (std::size_t i = 0; i < x.layout().items; ++i) {
    apply(x.item(i), mapped);
    numeric::add_scaled<float>(1, mapped, sums.item(i));
  }
}

/// Adds the derivatives of ⟨b, filtered a⟩ by the gains.
void add_wave_products(const numeric::SpectralFilter<float>& filter, Extent extent, std::span<const float> a,
                       std::span<const float> b, std::span<float> sums) {
  if (filter.basis() == numeric::Basis::cosine)
    return numeric::add_product<float>(1, filter.cosine_coefficients(a), filter.cosine_coefficients(b), sums);
  const numeric::RealFft<float> fft(extent.columns, extent.rows);
  const auto spectrum = [&](std::span<const float> picture) {
    Buffer<std::complex<float>> waves(sums.size());
    fft.forward(Buffer<float>(picture.begin(), picture.end()).data(), waves.data());
    return waves;
  };
  const Buffer<std::complex<float>> first = spectrum(a);
  const Buffer<std::complex<float>> second = spectrum(b);
  const std::size_t half = extent.columns / 2 + 1;
  for (std::size_t kx = 0; kx < half; ++kx) {
    const float share = (kx == 0 || 2 * kx == extent.columns ? 1.0F : 2.0F) / static_cast<float>(extent.size());
    for (std::size_t ky = 0; ky < extent.rows; ++ky)
      sums[kx * extent.rows + ky] += share * (std::conj(first[ky * half + kx]) * second[ky * half + kx]).real();
  }
}

}  // namespace

Tensor product(const Tensor& x, const Tensor& matrix, bool transposed) {
  const View factor = transposed ? matrix.matrix().transposed() : matrix.matrix();
  if (factor.rows != x.layout().channels) throw std::logic_error("a matrix that does not fit its channels");
  Tensor y({x.layout().items, x.layout().extent, factor.columns});
  multiply_rows(x.matrix(), factor, y.matrix(), false);
  // A few rows take about as long as a dozen, since the matrix must come from memory.
  y.record(std::array{x, matrix}, 2 * static_cast<double>((x.layout().pixels() + 12) * matrix.size()),
           [=](const Tensor& slopes) {
             if (x.learns()) multiply_rows(slopes.matrix(), factor.transposed(), x.slopes().matrix(), true);
             if (matrix.learns())
               add_outer_products((transposed ? slopes : x).matrix(), (transposed ? x : slopes).matrix(),
                                  matrix.slopes().matrix());
           });
  return y;
}

Tensor map_linearly(const Tensor& x, Layout result, const ItemMap& apply, const ItemMap& adjoint) {
  result.items = x.layout().items;
  Tensor y(result);
  for (std::size_t i = 0; i < result.items; ++i) apply(x.item(i), y.item(i));
  y.record({&x, 1}, 120 * static_cast<double>(y.size()),
           [=](const Tensor& slopes) { add_mapped(adjoint, slopes, x.slopes()); });
  return y;
}

Tensor scale_waves(const Tensor& x, const Tensor& gains, const numeric::SpectralFilter<float>& filter) {
  Tensor y(x.layout());
  const std::size_t sets = gains.layout().items;
  for (std::size_t i = 0; i < x.layout().items; ++i) filter.apply(gains.item(i % sets), x.item(i), y.item(i));
  y.record(std::array{x, gains}, 600 * static_cast<double>(y.size()), [=, &filter](const Tensor& slopes) {
    for (std::size_t i = 0; i < x.layout().items; ++i) {
      if (gains.learns())
        add_wave_products(filter, x.layout().extent, x.item(i), slopes.item(i), gains.slopes().item(i % sets));
      if (x.learns())
        add_mapped([&](auto in, auto out) { filter.apply(gains.item(i % sets), in, out); }, slopes.items(i, 1),
                   x.slopes().items(i, 1));
    }
  });
  return y;
}

}  // namespace backsolve::nn
