#pragma once

#include <backsolve/numeric/dense.hpp>

namespace backsolve::numeric {

/// c = a b, or c += a b, on one thread, skipping the zeros of a. It returns false, and does nothing, where BLAS would
/// be quicker. c is stored by rows.
bool multiply_sparse(MatrixView<const float> a, MatrixView<const float> b, MatrixView<float> c, bool add);

}  // namespace backsolve::numeric
