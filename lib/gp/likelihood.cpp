#include <backsolve/core/parallel.hpp>
#include <backsolve/gp/likelihood.hpp>

namespace backsolve::gp {
namespace {

using numeric::Triangle;
using numeric::view;

/// Constraints are dense and exact, and so far from independent that they need more than other rows.
constexpr double constraint_jitter = 1e-12;
constexpr double constraint_slack = 100;

double value_of(const Factored& factored) {
  return factored.residuals.dot(factored.weights) / 2 + factored.matrix.diagonal().array().log().sum() +
         static_cast<double>(factored.weights.size()) * std::log(2 * pi) / 2;
}

/// Leaves K⁻¹ - ααᵀ in the lower triangle.
numeric::Expansion slopes_of(Factored& factored, const Model& model, const Data& data, Vector& left_out_errors) {
  Matrix& matrix = factored.matrix;
  const Vector& alpha = factored.weights;
  const Index size = alpha.size();
  const auto count = static_cast<Index>(model.parameters.size());
  // The factor waits in the upper triangle while the inverse takes its place.
  Vector diagonal = matrix.diagonal();
  numeric::mirror_lower(matrix);
  numeric::invert_from_factor(view(matrix).transposed());
  left_out_errors = alpha.cwiseQuotient(matrix.diagonal());
  const std::size_t threads = size < 300 ? 1 : thread_count();
  parallel_ranges(threads, 1, [&](Range range) {
    for (auto j = static_cast<Index>(range.begin); j < size; j += static_cast<Index>(threads))
      matrix.col(j).tail(size - j) -= alpha[j] * alpha.tail(size - j);
  });
  matrix.diagonal().array() *= 1 + factored.jitters.array();

  numeric::Expansion slopes{0, Vector::Zero(count), {}};
  Matrix products = Matrix::Zero(size, count);
  add_noise_products(model, data, matrix.diagonal(), products);
  slopes.gradient = products.colwise().sum() / 2;
  products.setZero();
  add_noise_products(model, data, alpha, products);
  add_joint_slopes(model, factored.sites, view(matrix), slopes.gradient, alpha.data(), view(products), true);
  Matrix offsets = factored.offset_slopes(model);
  slopes.gradient -= offsets.transpose() * alpha;
  for (Index p = 0; p < count; ++p) {
    if (!model.parameters[p].is_in_functionals()) continue;
    offsets.col(p) += products.col(p);
    products.col(p).setZero();
  }

  matrix.diagonal().swap(diagonal);
  slopes.curvature.setZero(count, count);
  for (const auto& [directions, share] : {std::pair<const Matrix*, double>(&products, 0.5), {&offsets, 1}}) {
    std::vector<Index> used;
    for (Index p = 0; p < count; ++p) {
      if (!model.parameters[p].fixed && !directions->col(p).isZero(0)) used.push_back(p);
    }
    Matrix whitened = (*directions)(Eigen::indexing::all, used);
    numeric::solve(Triangle::lower, view(matrix).transposed(), view(whitened));
    slopes.curvature(used, used) += share * numeric::product(view(whitened).transposed(), view(whitened));
  }
  matrix.diagonal().swap(diagonal);
  return slopes;
}

}  // namespace

bool Factored::factor(const Model& model, const Data& data, double jitter) {
  const Index size = total_size(data);
  sites.clear();
  for (const Batch& batch : data)
    sites.emplace_back(*model.channels[batch.channel].functional, batch.points, model.parameters);
  matrix.resize(size, size);
  fill_joint_covariance(model, sites, view(matrix));
  residuals.resize(size);
  jitters.resize(size);
  // Rounding errors in the entries move the eigenvalues by about 1e-16 √N of the diagonal.
  const double least = 1e-15 * (2 + std::sqrt(static_cast<double>(size)));
  Index top = 0;
  for (std::size_t b = 0; b < data.size(); top += data[b++].size()) {
    const Batch& batch = data[b];
    auto own = matrix.block(top, top, batch.size(), batch.size());
    if (batch.vague.size() > 0) numeric::multiply_by_transpose(view(batch.vague), view(own), 1, 1);
    const double share = model.channels[batch.channel].noise && !batch.is_given
                             ? std::max(jitter, least)
                             : std::max(constraint_slack * jitter, constraint_jitter);
    jitters.segment(top, batch.size()).setConstant(share);
    own.diagonal() = (1 + share) * (own.diagonal() + batch.variances(model.noise(batch.channel)));
    // A row that says 0 = 0, where an equation's coefficients all vanish, tells nothing.
    own.diagonal() = (own.diagonal().array() == 0).select(1e-200, own.diagonal());
    residuals.segment(top, batch.size()) = batch.values - sites[b].offsets();
  }
  if (!numeric::cholesky(view(matrix))) return false;
  weights = residuals;
  numeric::solve_from_factor(view(matrix), view(weights));
  return weights.allFinite();
}

Matrix Factored::offset_slopes(const Model& model) const {
  Matrix slopes(weights.size(), model.parameters.size());
  Index top = 0;
  for (const Sites& part : sites) {
    slopes.middleRows(top, part.size()) = part.offset_slopes(model.parameters.size());
    top += part.size();
  }
  return slopes;
}

void add_noise_products(const Model& model, const Data& data, const Vector& values, Matrix& products) {
  Index top = 0;
  for (const Batch& batch : data) {
    if (const auto noise = model.channels[batch.channel].noise) {
      products.col(static_cast<Index>(*noise)).segment(top, batch.size()) +=
          2 * square(model.noise(batch.channel)) * batch.learned.cwiseProduct(values.segment(top, batch.size()));
    }
    top += batch.size();
  }
}

numeric::Expansion Likelihood::operator()(const Model& model, const Data& data, double needed) {
  Data given;
  std::ranges::copy_if(data, std::back_inserter(given), &Batch::is_given);
  if (!all_.factor(model, data, jitter_)) return {};
  if (!given.empty() && !given_.factor(model, given, jitter_)) return {};
  // Dropping the given rows' volume makes the rest conditional on them. Their misfit stays: a prior under which they
  // could not happen is no prior, and would leave the difference of two huge numbers.
  if (!given.empty()) given_.weights.setZero();
  const double value = value_of(all_) - (given.empty() ? 0 : value_of(given_));
  if (!(value < needed)) return {std::isnan(value) ? infinity : value, {}, {}};
  numeric::Expansion result = slopes_of(all_, model, data, left_out_errors_);
  result.value = value;
  if (given.empty()) return result;

  Vector unused;
  result.gradient -= slopes_of(given_, model, given, unused).gradient;
  return result;
}

Matrix Likelihood::point_gradient(const Model& model) {
  numeric::mirror_lower(all_.matrix);
  Matrix gradient = Matrix::Zero(all_.matrix.rows(), model.inputs());
  Index left = 0;
  for (const Sites& columns : all_.sites) {
    Index top = 0;
    for (const Sites& rows : all_.sites) {
      add_point_slopes(model, rows, columns, view(all_.matrix.block(top, left, rows.size(), columns.size())),
                       view(gradient.middleRows(left, columns.size())));
      top += rows.size();
    }
    left += columns.size();
  }
  return gradient;
}

}  // namespace backsolve::gp
