#pragma once

#include <backsolve/inverse/linear_operator.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include "testing.hpp"

namespace backsolve::testing {

/// Holds an operator's adjoint, normal, columns and norm to its `apply`.
template <class T>
void check_operator(const inverse::LinearOperator<T>& forward) {
  const double tolerance = std::is_same_v<T, float> ? 3e-5 : 1e-12;
  const Buffer<T> f = noise<T>(forward.input_size(), 1);
  const Buffer<T> g = noise<T>(forward.output_size(), 2);
  Buffer<T> image(g.size());
  Buffer<T> back(f.size());
  forward.apply(f, image);
  forward.adjoint(g, back);
  const double size = std::sqrt(numeric::dot(image, image));
  CHECK(std::abs(numeric::dot(image, g) - numeric::dot(f, back)) < 10 * tolerance * size);

  Buffer<T> normal(f.size());
  forward.normal(f, normal);
  forward.adjoint(image, back);
  CHECK(largest_difference(normal, back) < tolerance * std::sqrt(numeric::dot(back, back)));
  CHECK(numeric::dot(back, back) <= 1.001 * forward.norm_squared() * square(size));

  const std::vector<std::size_t> indices{f.size() / 2, 0};
  Buffer<T> columns(2 * g.size());
  Buffer<T> applied(columns.size());
  forward.columns(indices, columns);
  forward.inverse::template LinearOperator<T>::columns(indices, applied);
  CHECK(largest_difference(columns, applied) < tolerance);
}

}  // namespace backsolve::testing
