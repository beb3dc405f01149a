#include <backsolve/core/error.hpp>
#include <backsolve/inverse/dense_operator.hpp>
#include <backsolve/restore/deconvolve.hpp>

namespace backsolve::restore {
namespace {

template <class T>
ItemSolver matrix_solver(const Array& matrix, const Method& method) {
  return [forward = std::make_shared<inverse::DenseOperator<T>>(matrix), method](std::size_t, const Array& g,
                                                                                 const Array& f) {
    return solve_sparse<T>(*forward, g.as(type_of<T>()).template values<T>(), method, f.values<T>());
  };
}

}  // namespace

Dataset solve_with_matrix(const Dataset& input, const Variable& matrix, const Method& method, Report& report) {
  const Method settled = method.settled(inverse::Prior::l1, Solver::working_set);
  if (method.prior && !is_pointwise(*method.prior))
    fail_usage("with --matrix, f is no picture: the priors are l1 and non-negative");
  if (matrix.rank() != 2 || matrix.size() == 0)
    fail("the matrix '{}' is {}, not m x n", printable(matrix.name), describe(matrix.shape));
  const Variable data = input.main();
  const std::size_t rows = matrix.shape[0];
  const bool is_single = data.size() == rows && (data.rank() != 2 || data.shape[1] != rows);
  if (!is_single && (data.rank() != 2 || data.shape[1] != rows)) {
    fail("'{}' is {}, and a matrix of {} needs {} values, or samples x {}", printable(data.name), describe(data.shape),
         describe(matrix.shape), rows, rows);
  }
  const Type type = method.precision == Precision::single ? Type::float32 : Type::float64;
  const Array values = matrix.read().as(type);
  require_finite(matrix, 0, values);
  const Variable samples = data.reshaped({"sample", "measurement"}, {data.size() / rows, rows});
  Variable solution = solve_items(
                          samples, matrix.shape[1], type, settled,
                          [=] {
                            return type == Type::float32 ? matrix_solver<float>(values, settled)
                                                         : matrix_solver<double>(values, settled);
                          },
                          report)
                          .values;
  solution.name = "f";
  solution.attributes = {};
  if (is_single) solution = solution.reshaped({"element"}, {matrix.shape[1]});
  Dataset result = input.derived(solution);
  result.model.clear();
  return result;
}

}  // namespace backsolve::restore
