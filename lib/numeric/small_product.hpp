#pragma once

#include <backsolve/numeric/dense.hpp>

namespace backsolve::numeric {

/// The columns of b and c below come in multiples of this.
inline constexpr std::size_t small_product_grain = 16;

/// c = a b, or c += a b, on one thread, where b fits the cache. b and c are stored by rows. BLAS would spend as long on
/// copying such matrices as on multiplying them.
void multiply_small(MatrixView<const float> a, MatrixView<const float> b, MatrixView<float> c, bool add);

/// Into a matrix that is stored by rows, from one that is stored either way.
void copy_by_rows(MatrixView<const float> from, MatrixView<float> to);

}  // namespace backsolve::numeric
