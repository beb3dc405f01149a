#include <backsolve/core/error.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/inverse/picture_model.hpp>
#include <backsolve/learned/apply.hpp>
#include <backsolve/learned/covariances.hpp>
#include <backsolve/learned/preparation.hpp>
#include <backsolve/learned/singular.hpp>
#include <backsolve/numeric/stored_arrays.hpp>
#include <backsolve/restore/prepared_picture.hpp>

namespace backsolve::learned {
namespace {

using numeric::view;

constexpr std::size_t most_values = 1U << 24U;
constexpr std::size_t most_pictures = 512;
constexpr Index most_patterns = 24;

/// (value, item).
Matrix as_columns(const Array& rows) {
  return Eigen::Map<const Matrix>(rows.values<double>().data(), static_cast<Index>(rows.shape()[1]),
                                  static_cast<Index>(rows.shape()[0]));
}

Matrix mean_products(const Matrix& columns) {
  require_memory(24 * square(static_cast<double>(columns.rows())), "the covariances");
  Matrix products(columns.rows(), columns.rows());
  numeric::multiply_by_transpose(view(columns), view(products), 1 / static_cast<double>(columns.cols()));
  numeric::mirror_lower(products);
  return products;
}

/// Patterns are the principal components that stand well above what independent pixels would give (Marchenko and
/// Pastur).
Covariance diagonal_plus_low_rank(Matrix columns) {
  const Index count = columns.cols();
  Matrix axes(count, count);
  numeric::multiply_by_transpose(view(columns).transposed(), view(axes));
  const Vector energies = as_vector(numeric::eigenvectors(view(axes)));
  const double chance =
      2 * energies[count / 2] * square(1 + std::sqrt(static_cast<double>(count) / static_cast<double>(columns.rows())));
  const Index rank = std::min({most_patterns, count / 4, (energies.array() > chance).count()});
  Covariance covariance;
  if (rank > 0) {
    const Matrix leading = axes.rightCols(rank).rowwise().reverse();
    const Matrix patterns = numeric::product(view(columns), view(leading));
    numeric::multiply(view(patterns), view(leading).transposed(), view(columns), -1.0, 1.0);
    covariance.patterns = patterns.transpose() / std::sqrt(static_cast<double>(count));
  }
  covariance.variances = columns.rowwise().squaredNorm() / static_cast<double>(count - rank);
  return covariance;
}

void put_pictures(Group& results, const std::string& name, const Matrix& rows, Names axes, Shape shape, bool is_stack) {
  if (rows.size() == 0) return;
  if (is_stack) axes.insert(axes.begin(), name + "_number");
  if (is_stack) shape.insert(shape.begin(), rows.rows());
  const Matrix by_rows = rows.transpose();
  results.put(Variable::of(name, axes, Array::of(std::span(by_rows.data(), by_rows.size()), shape)));
}

void put_covariance(Group& results, const std::string& name, const Covariance& covariance, const Names& axes,
                    const Shape& shape) {
  put_pictures(results, name + "_variance", covariance.variances.transpose(), axes, shape, false);
  put_pictures(results, name + "_pattern", covariance.patterns, axes, shape, true);
}

Matrix posterior_variances(const Problem& problem) {
  inverse::PictureModel<double> model(inverse::with_quick_frame(problem.optics), problem.prior);
  model.set_weight(problem.weight);
  Buffer<double> diagonal(model.size());
  model.variances(Random(0, "posterior"), diagonal);
  const Array scene(Type::float64, {1, problem.optics.scene.size()});
  restore::copy_window<double>(diagonal, model.optics().frame().columns, model.optics().window(), 0,
                               square(problem.noise * problem.scale), scene);
  return as_columns(scene).transpose();
}

}  // namespace

void add_covariances(Model& model, const Pairs& pairs, const Split& split, Report& report) {
  const Problem& problem = model.problem;
  const Array data = split.sample(pairs.data, problem.has_matrix()
                                                  ? most_values
                                                  : std::min(most_values, most_pictures * problem.optics.scene.size()));
  const std::size_t count = data.shape()[0];
  Report unused;
  Matrix f =
      as_columns(estimate_rows(model, Variable::of("g", {"sample", "value"}, data), Type::float64, unused).read());
  Matrix residuals = as_columns(data);
  if (problem.has_matrix()) {
    const Matrix h = as_matrix(problem.matrix);
    numeric::multiply(view(h), view(f), view(residuals), -problem.gain, 1.0);
  } else {
    const auto imaging = inverse::imaging_operator<double>(within_scene(problem.optics));
    Vector seen(residuals.rows());
    for (Index i = 0; i < f.cols(); ++i) {
      imaging->apply({&f(0, i), imaging->input_size()}, {seen.data(), imaging->output_size()});
      residuals.col(i) -= seen;
    }
  }
  const Vector mean = f.rowwise().mean();
  f.colwise() -= mean;

  Group& results = model.results;
  results.attributes["covariance_samples"] = static_cast<std::int64_t>(count);
  if (problem.has_matrix()) {
    put_pictures(results, "prior_mean", mean.transpose(), {"element"}, {static_cast<std::size_t>(f.rows())}, false);
    put_pictures(results, "prior_covariance", mean_products(f), {"element", "other_element"}, Shape(2, f.rows()),
                 false);
    put_pictures(results, "noise_covariance", mean_products(residuals), {"measurement", "other_measurement"},
                 Shape(2, residuals.rows()), false);
  } else {
    const Names data_axes = problem.is_signals() ? Names{"data_x"} : Names{"data_y", "data_x"};
    put_pictures(results, "prior_mean", mean.transpose(), problem.result_axes, problem.result_shape, false);
    put_pictures(results, "posterior_variance", posterior_variances(problem), problem.result_axes, problem.result_shape,
                 false);
    put_covariance(results, "prior", diagonal_plus_low_rank(std::move(f)), problem.result_axes, problem.result_shape);
    put_covariance(results, "noise", diagonal_plus_low_rank(std::move(residuals)), data_axes, problem.data_shape);
  }
  report.note("the covariances of f and of the noise are from {}; deconv-bayes --learned-prior uses them",
              counted(count, "sample"));
}

Covariance Covariance::read(const Dataset& file, const std::string& name, std::size_t size) {
  Covariance covariance{get_matrix(file, name + "_variance", -1, -1).transpose().reshaped(), {}};
  if (std::cmp_not_equal(covariance.variances.size(), size) || covariance.variances.minCoeff() < 0)
    damaged(name + "_variance");
  if (file.find(name + "_pattern") != nullptr)
    covariance.patterns = get_matrix(file, name + "_pattern", -1, static_cast<Index>(size));
  return covariance;
}

Vector Covariance::times(const Vector& x) const {
  Vector result = variances.cwiseProduct(x);
  if (patterns.size() == 0) return result;
  const Matrix sizes = numeric::product(view(patterns), view(x));
  numeric::multiply(view(patterns).transposed(), view(sizes), view(result), 1.0, 1.0);
  return result;
}

}  // namespace backsolve::learned
