#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/gp/posterior.hpp>

namespace backsolve::gp {

using numeric::product;
using numeric::Triangle;
using numeric::view;

Posterior::Posterior(Model model, const Data& data, ParameterErrors errors, double jitter)
    : model_(std::move(model)), errors_(std::move(errors)) {
  require_memory(8 * square(static_cast<double>(total_size(data))), "this exact model");
  // Another machine rounds otherwise, and may need more jitter than the one that trained.
  for (; !exact_.factor(model_, data, jitter); jitter = std::max(1e-13, 10 * jitter)) {
    if (jitter > 1e-6) fail("the model's covariance is not positive definite");
  }
  if (errors_.root.size() == 0) return;
  Matrix products = exact_.offset_slopes(model_);
  Vector unused = Vector::Zero(products.cols());
  add_noise_products(model_, data, exact_.weights, products);
  add_joint_slopes(model_, exact_.sites, {}, unused, exact_.weights.data(), view(products));
  shifts_ = product(view(products), view(errors_.root));
  numeric::solve(Triangle::lower, view(exact_.matrix), view(shifts_));
}

Posterior::Posterior(Model model, const Summary& summary, double inflation)
    : model_(std::move(model)), errors_{{}, inflation} {
  if (!basis_.emplace(model_, summary.inducing).is_valid) fail("the model's covariance is not positive definite");
  std::tie(inverse_root_, mean_) = summary.solve();
  numeric::invert_lower(view(inverse_root_));
}

Posterior::Projection Posterior::project(const Sites& sites) const {
  Projection out;
  if (basis_) {
    out.added = out.explained = basis_->features(model_, sites);
    out.mean = sites.offsets() + product(view(out.explained), view(mean_));
    numeric::multiply(Triangle::lower, view(inverse_root_), view(out.added).transposed());
    out.added *= std::sqrt(errors_.inflation);
    return out;
  }
  out.explained = cross_covariance(model_, sites, exact_.sites);
  out.mean = sites.offsets() + product(view(out.explained), view(exact_.weights));
  numeric::solve(Triangle::lower, view(exact_.matrix), view(out.explained).transposed());
  out.added.resize(sites.size(), 0);
  if (errors_.root.size() == 0) return out;

  Matrix slopes = sites.offset_slopes(model_.parameters.size());
  const double* weights = exact_.weights.data();
  for (const Sites& columns : exact_.sites) {
    add_slopes(model_, sites, columns, {.column_values = weights, .row_products = view(slopes)});
    weights += columns.size();
  }
  out.added = product(view(slopes), view(errors_.root)) - product(view(out.explained), view(shifts_));
  return out;
}

Vector Posterior::mean(const Functional& functional, const Matrix& points) const {
  constexpr Index step = 4096;
  Vector means(points.rows());
  for (Index first = 0; first < points.rows(); first += step) {
    const Sites sites(functional, points.middleRows(first, std::min(step, points.rows() - first)), model_.parameters);
    means.segment(first, sites.size()) =
        sites.offsets() + product(view(cross_covariance(model_, sites, exact_.sites)), view(exact_.weights));
  }
  return means;
}

Marginals Posterior::marginals(const Functional& functional, const Matrix& points) const {
  constexpr Index step = 384;
  Marginals out{Vector(points.rows()), Vector(points.rows())};
  parallel_tasks(ceil_div(points.rows(), step), [&](std::size_t part) {
    const Index first = static_cast<Index>(part) * step;
    const Sites sites(functional, points.middleRows(first, std::min(step, points.rows() - first)), model_.parameters);
    const Projection projection = project(sites);
    const Vector prior = variances(model_, sites);
    Vector left = prior;
    for (const auto column : projection.explained.colwise()) left -= column.cwiseAbs2();
    left = errors_.inflation * left.cwiseMax(1e-16 * prior);  // the rounding error of that difference
    for (const auto column : projection.added.colwise()) left += column.cwiseAbs2();
    out.mean.segment(first, sites.size()) = projection.mean;
    out.variance.segment(first, sites.size()) = left;
  });
  return out;
}

std::pair<Vector, Matrix> Posterior::joint(SiteList list, const Matrix& data_root) const {
  const Index size = total_size(list);
  Projection all;
  Index top = 0;
  for (const Sites& sites : list) {
    const Projection part = project(sites);
    if (top == 0) all = {Vector(size), Matrix(size, part.explained.cols()), Matrix(size, part.added.cols())};
    all.mean.segment(top, sites.size()) = part.mean;
    all.explained.middleRows(top, sites.size()) = part.explained;
    all.added.middleRows(top, sites.size()) = part.added;
    top += sites.size();
  }
  Matrix covariance(size, size);
  fill_joint_covariance(model_, list, view(covariance));
  const Vector floor = 1e-16 * covariance.diagonal();
  numeric::multiply_by_transpose(view(all.explained), view(covariance), -1, 1);
  covariance.diagonal() = covariance.diagonal().cwiseMax(floor);
  covariance.triangularView<Eigen::Lower>() *= errors_.inflation;
  numeric::multiply_by_transpose(view(all.added), view(covariance), 1, 1);
  if (data_root.size() > 0) {
    Matrix whitened = data_root;
    whitened.conservativeResizeLike(Matrix::Zero(exact_.weights.size(), data_root.cols()));
    numeric::solve(Triangle::lower, view(exact_.matrix), view(whitened));
    numeric::multiply_by_transpose(view(product(view(all.explained), view(whitened))), view(covariance), 1, 1);
  }
  numeric::mirror_lower(covariance);
  return {all.mean, std::move(covariance)};
}

}  // namespace backsolve::gp
