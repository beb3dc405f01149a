#include <backsolve/core/error.hpp>
#include <backsolve/inverse/dense_operator.hpp>
#include <backsolve/inverse/matrix_model.hpp>
#include <backsolve/numeric/vector_math.hpp>

namespace backsolve::inverse {
namespace {

/// Shares below this are rounding errors.
constexpr double least_share = 1e-13;

}  // namespace

Diagonalised::Diagonalised(const Array& values, Derivative kind, Extent unknowns)
    : matrix(values.as(Type::float64)), derivative(kind), frame(unknowns) {
  const std::size_t size = frame.size();
  require_memory(40 * square(static_cast<double>(size)), fmt::format("the exact posterior of {} unknowns", size));
  Matrix normal(size, size);
  const numeric::MatrixView<const double> transposed{matrix.values<double>().data(), size, matrix.shape()[0], size,
                                                     true};
  numeric::multiply_by_transpose(transposed, numeric::view(normal));
  numeric::mirror_lower(normal);
  if (!(normal.trace() > 0)) fail("the matrix is zero, so the data say nothing of f");
  const Roughness<double> roughness(derivative, frame, false);
  Matrix both = matrix_of<double>(
      size, [&](std::span<const double> x, std::span<double> result) { roughness.add_normal(x, 1, result); });
  usual_weight = normal.trace() / std::max(both.trace(), 1.0);
  const double constant_gain = normal.sum() / static_cast<double>(size);
  both = normal + usual_weight * both;
  std::optional<numeric::CommonBasis> common = numeric::common_basis(std::move(normal), std::move(both));
  const bool misses_constant = derivative != Derivative::identity && constant_gain < least_share * usual_weight;
  if (!common || misses_constant) fail("neither the matrix nor this prior sees a constant f; use --prior identity");
  basis = std::move(common->vectors);
  data = (common->shares.array() > least_share).select(common->shares, 0);
  prior = (1 - data.array() > least_share).select((1 - data.array()) / usual_weight, 0);
}

MatrixModel::MatrixModel(std::shared_ptr<const Diagonalised> problem)
    : GaussianModel(std::make_unique<DenseOperator<double>>(problem->matrix), problem->derivative, problem->frame,
                    false),
      problem_(std::move(problem)) {}

void MatrixModel::adapt() { gains_ = (problem_->data + weight() * problem_->prior).cwiseInverse(); }

Vector MatrixModel::analyse(std::span<const double> x) const {
  return numeric::product(numeric::view(problem_->basis).transposed(), {x.data(), x.size(), 1});
}

void MatrixModel::synthesise(const Vector& coefficients, std::span<double> x) const {
  numeric::multiply(numeric::view(problem_->basis), numeric::view(coefficients),
                    numeric::MatrixView<double>{x.data(), x.size(), 1});
}

void MatrixModel::precondition(std::span<const double> r, std::span<double> z) const {
  synthesise(analyse(r).cwiseProduct(gains_), z);
}

void MatrixModel::draw_preconditioned(const Random& random, std::span<double> z) const {
  Vector noise(size());
  random.fill_normal(0, {noise.data(), size()});
  synthesise(noise.cwiseProduct(gains_.cwiseSqrt()), z);
}

Scales MatrixModel::estimate(std::span<const double> g, const KnownScales& known, const Random& /*random*/,
                             std::span<double> f) {
  forward().adjoint(g, f);
  const Vector projections = analyse(f);
  const double total = numeric::dot(g, g);
  std::vector<Pool> pools;
  Pool rest{infinity, static_cast<double>(g.size()), total};  // of g outside the range of H
  for (Index i = projections.size() - 1; i >= 0 && problem_->data[i] > 0 && rest.count > 0; --i) {
    const double energy = square(projections[i]) / problem_->data[i];
    if (problem_->prior[i] > 0) pools.push_back({problem_->prior[i] / problem_->data[i], 1, energy});
    rest = {infinity, rest.count - 1, std::max(rest.energy - energy, 1e-16 * total)};
  }
  if (rest.count > 0) pools.push_back(rest);
  const double usual = std::round(std::log2(problem_->usual_weight));
  const Scales scales = choose_scales(pools, known, Criterion::likelihood, {usual - 36, usual + 24});
  set_weight(scales.weight);
  synthesise(projections.cwiseProduct(gains_), f);
  return scales;
}

Exactness MatrixModel::variances(const Random& /*random*/, std::span<double> diagonal) {
  std::ranges::fill(diagonal, 0);
  for (Index j = 0; j < gains_.size(); ++j) {
    const std::span<const double> column(&problem_->basis(0, j), size());
    numeric::add_product<double>(gains_[j], column, column, diagonal);
  }
  return Exactness::exact;
}

}  // namespace backsolve::inverse
