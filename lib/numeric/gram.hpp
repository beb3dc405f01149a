#pragma once

#include <complex>
#include <cstddef>

namespace backsolve::numeric {

/// Rows of `add_gram`'s matrix are padded to a multiple of this many finite numbers.
inline constexpr std::size_t gram_padding = 16;

/// The lower triangle of `sum` (columns, columns) += scale · xᴴx, for `rows` padded rows of x.
///
/// At an array's sizes BLAS spends as long packing as multiplying, and it would cost `beamform` 500 MB of address
/// space, which clusters limit.
void add_gram(const std::complex<float>* x, std::size_t rows, std::size_t columns, float scale,
              std::complex<float>* sum);

}  // namespace backsolve::numeric
