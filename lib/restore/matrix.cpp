#include <backsolve/core/error.hpp>
#include <backsolve/restore/deconvolve.hpp>

namespace backsolve::restore {

Dataset solve_with_matrix(const Dataset& input, const Variable& matrix, const Estimator& estimator, Report& report) {
  if (matrix.rank() != 2 || matrix.size() == 0)
    fail("the matrix '{}' is {}, not m x n", printable(matrix.name), describe(matrix.shape));
  const Variable data = input.main();
  const std::size_t rows = matrix.shape[0];
  const bool is_single = data.size() == rows && (data.rank() != 2 || data.shape[1] != rows);
  if (!is_single && (data.rank() != 2 || data.shape[1] != rows)) {
    fail("'{}' is {}, and a matrix of {} needs {} values, or samples x {}", printable(data.name), describe(data.shape),
         describe(matrix.shape), rows, rows);
  }
  const Array values = matrix.read();
  require_finite(matrix, 0, values);
  const Variable samples = checked_finite(data).reshaped({"sample", "measurement"}, {data.size() / rows, rows});
  Variable f{"f", {"sample", "element"}, {samples.rows(), matrix.shape[1]}, Type::float64, {}, {}};
  if (is_single) f = f.reshaped({"element"}, {matrix.shape[1]});
  Dataset result = input.derived(f);
  put_solutions(solve_items(samples, matrix.shape[1], estimator.for_matrix(values), report), f, f.rank() - 1, result);
  result.model.clear();
  return result;
}

}  // namespace backsolve::restore
