#include <backsolve/core/parallel.hpp>
#include <backsolve/gp/bound.hpp>

namespace backsolve::gp {
namespace {

using numeric::product;
using numeric::Triangle;
using numeric::view;

/// What one thread adds up.
struct Sums {
  Summary summary;
  double value = 0;
  Vector gradient;
  Matrix by_points;
};

/// Each input's shortest length in a process, which is how far one of its points can usefully move.
Eigen::RowVectorXd lengths_of(const Model& model, std::size_t process, const Matrix& points) {
  Eigen::RowVectorXd lengths(model.inputs());
  for (Index d = 0; d < lengths.size(); ++d) lengths[d] = 10 * spread_of(points.col(d));
  for (const Parameter& parameter : model.parameters) {
    double& length = lengths[static_cast<Index>(parameter.input)];
    if (parameter.owner == process && parameter.role == Role::length) length = std::min(length, parameter.value);
    if (parameter.owner == process && parameter.role == Role::period) length = std::min(length, parameter.value / 6);
  }
  return lengths;
}

}  // namespace

Bound::Bound(const Data& data, Index inducing) {
  const Index step = mini_batch_rows(inducing);
  for (const Batch& batch : data) {
    for (Index first = 0; first < batch.size(); first += step)
      batches_.push_back(batch.rows(first, std::min(step, batch.size() - first)));
  }
  features_.resize(batches_.size());
}

numeric::Expansion Bound::operator()(const Model& model, const InducingPoints& inducing, Matrix& by_points) {
  const InducingBasis basis(model, inducing);
  if (!basis.is_valid) return {};
  const Index size = inducing.points.rows();
  const auto count = static_cast<Index>(model.parameters.size());
  std::vector<Sums> sums(
      thread_count(),
      {{{}, Matrix::Zero(size, size), Vector::Zero(size)}, 0, Vector::Zero(count), Matrix::Zero(size, model.inputs())});
  // Below, rows are divided by their noise: Φ stands for Λ^-1/2 Φ, and r for Λ^-1/2 r.
  const auto for_each_batch = [&](const auto& visit) {
    parallel_ranges(batches_.size(), 1, [&](Range range) {
      for (std::size_t b = range.begin; b < range.end; ++b) {
        const Batch& batch = batches_[b];
        const Sites sites(*model.channels[batch.channel].functional, batch.points, model.parameters);
        const Vector weights = batch.variances(model.noise(batch.channel)).cwiseSqrt().cwiseInverse();
        visit(batch, sites, weights, Vector((batch.values - sites.offsets()).cwiseProduct(weights)), features_[b],
              sums[range.part]);
      }
    });
  };
  for_each_batch([&](const Batch& batch, const Sites& sites, const Vector& weights, const Vector& residuals,
                     Matrix& features, Sums& own) {
    features = basis.features(model, sites);
    features = weights.asDiagonal() * features;
    numeric::multiply_by_transpose(view(features).transposed(), view(own.summary.information), 1, 1);
    numeric::multiply(view(features).transposed(), view(residuals), view(own.summary.pull), 1, 1);
    own.value += (residuals.squaredNorm() + variances(model, sites).dot(weights.cwiseAbs2())) / 2 -
                 weights.array().log().sum() + static_cast<double>(batch.size()) * std::log(2 * pi) / 2;
  });
  Sums& total = sums[0];
  for (const Sums& part : std::span(sums).subspan(1)) {
    total.summary.information += part.summary.information;
    total.summary.pull += part.summary.pull;
    total.value += part.value;
  }
  if (!std::isfinite(total.value) || !total.summary.information.allFinite()) return {};
  Matrix excess;  // B⁻¹ - I, with B = I + ΦᵀΦ
  Vector mean;
  std::tie(excess, mean) = total.summary.solve();
  total.value +=
      excess.diagonal().array().log().sum() - (total.summary.pull.dot(mean) + total.summary.information.trace()) / 2;
  numeric::invert_from_factor(view(excess).transposed());
  excess.diagonal().array() -= 1;
  numeric::mirror_lower(excess);

  // The slope by k(Z, Z) is ½ L⁻ᵀ(ΦᵀΦ + B⁻¹ - I + m mᵀ)L⁻¹, and that by k(X, Z) is Λ^-1/2 (Φ (B⁻¹ - I) - e mᵀ)L⁻¹.
  Matrix inner = std::move(total.summary.information);
  numeric::mirror_lower(inner);
  inner += excess + mean * mean.transpose();
  const ConstView back = view(basis.inverse).transposed();
  numeric::multiply(Triangle::upper, back, view(inner));
  numeric::multiply(Triangle::upper, back, view(inner).transposed());
  inner.diagonal() *= 1 + InducingBasis::jitter;
  numeric::multiply(Triangle::upper, back, view(excess).transposed());
  const Vector coefficients = basis.inverse.transpose() * mean;
  const auto add_cross_slopes = [&](const Sites& rows, ConstView weights, bool by_parameters, Sums& own) {
    std::size_t left = 0;
    for (const Sites& columns : basis.sites) {
      const ConstView part = weights.block(0, left, rows.size(), columns.size());
      if (by_parameters) add_slopes(model, rows, columns, {.weights = part, .gradient = own.gradient.data()});
      add_point_slopes(model, rows, columns, part,
                       view(own.by_points.middleRows(static_cast<Index>(left), columns.size())));
      left += columns.size();
    }
  };
  add_joint_slopes(model, basis.sites, view(inner), total.gradient);
  Index top = 0;
  for (const Sites& rows : basis.sites) {
    add_cross_slopes(rows, view(inner.middleRows(top, rows.size())), false, total);
    top += rows.size();
  }
  for_each_batch([&](const Batch& batch, const Sites& sites, const Vector& weights, const Vector& residuals,
                     const Matrix& features, Sums& own) {
    const Vector errors = residuals - product(view(features), view(mean));
    Matrix slopes = product(view(features), view(excess));
    // Twice the slope by the logarithm of each row's noise variance.
    Vector by_noise = 1 - errors.array().square() - variances(model, sites).array() * weights.array().square();
    const Matrix covariances = cross_covariance(model, sites, basis.sites);
    for (Index j = 0; j < size; ++j) {
      by_noise.array() -= slopes.col(j).array() * covariances.col(j).array() * weights.array();
      slopes.col(j) = (slopes.col(j) - coefficients[j] * errors).cwiseProduct(weights);
    }
    add_cross_slopes(sites, view(slopes), true, own);
    add_variance_slopes(model, sites, weights.cwiseAbs2() / 2, own.gradient);
    own.gradient -= sites.offset_slopes(count).transpose() * errors.cwiseProduct(weights);
    own.gradient[static_cast<Index>(*model.channels[batch.channel].noise)] +=
        square(model.noise(batch.channel)) * by_noise.dot(batch.learned.cwiseProduct(weights.cwiseAbs2()));
  });
  for (const Sums& part : std::span(sums).subspan(1)) {
    total.gradient += part.gradient;
    total.by_points += part.by_points;
  }
  by_points = total.by_points;
  return {total.value, total.gradient, {}};
}

namespace {

void improve(Trained& trained, const Vector& curvatures, InducingPoints& inducing, const Data& data, bool moves_points,
             double evaluations, Report& report) {
  Model& model = trained.model;
  const FreeParameters free(model.parameters);
  const Index size = inducing.points.rows();
  const auto rows = static_cast<double>(total_size(data));
  // Variables are scaled to a like curvature: the parameters by that of the earlier fit, and Z by the rows that a point
  // has.
  const Vector scales =
      (curvatures(free.indices) * rows / static_cast<double>(trained.rows)).cwiseSqrt().cwiseInverse().cwiseMin(0.1);
  const Matrix start = inducing.points;
  Matrix strides(size, model.inputs());
  for (Index j = 0; j < size; ++j) strides.row(j) = lengths_of(model, inducing.processes[j], start);
  strides *= moves_points ? 1.2 * std::sqrt(static_cast<double>(size) / rows) : 0;

  numeric::MinimiseOptions limits = free.bounds(start.size());
  limits.low.head(free.size()).array() /= scales.array();
  limits.high.head(free.size()).array() /= scales.array();
  limits.tolerance = 1e-4 * rows;
  limits.evaluations = static_cast<std::size_t>(evaluations);
  const auto move = [&](const Vector& x) {
    free.move(x.head(free.size()).cwiseProduct(scales), model.parameters);
    inducing.points = start + strides.cwiseProduct(x.tail(start.size()).reshaped(size, start.cols()));
  };
  Bound bound(data, size);
  std::size_t done = 0;
  const auto cost = [&](const Vector& x, double /*needed*/) {
    move(x);
    Matrix by_points;
    numeric::Expansion here = free.with_prior(bound(model, inducing, by_points), model.parameters);
    report.progress(++done, limits.evaluations);
    report.detail("bound {:.2f}", -here.value);
    if (!std::isfinite(here.value)) return here;
    Vector gradient(x.size());
    gradient << here.gradient.cwiseProduct(scales), by_points.cwiseProduct(strides).reshaped();
    return numeric::Expansion{here.value, gradient, {}};
  };
  move(numeric::minimise_by_lbfgs(cost, Vector::Zero(limits.low.size()), limits).x);
}

}  // namespace

void train_on_bound(Trained& trained, InducingPoints& inducing, const Data& data, bool moves_points, Report& report) {
  Vector curvatures = Vector::Zero(std::ssize(trained.model.parameters));
  curvatures(FreeParameters(trained.model.parameters).indices) = trained.curvature.diagonal();
  // A level that the exact fit has seen whole is known better from there.
  const Parameters before = trained.model.parameters;
  for (Parameter& parameter : trained.model.parameters)
    parameter.fixed |= parameter.owner > 0 && data[parameter.owner].size() < scarce_rows;
  move_remainder(Remainder::into_noise, trained.model, inducing, data);
  // Most of the way is covered on few rows. Few points make a step cheap, and each of them matter, so they get more.
  const Index size = inducing.points.rows();
  const double effort = std::clamp(512 / static_cast<double>(size), 1.0, 6.0);
  const Index few = std::max<Index>(3000, 16 * size);
  const bool has_stages = total_size(data) > 2 * few;
  if (has_stages) improve(trained, curvatures, inducing, first_rows(data, few), moves_points, 38 * effort, report);
  improve(trained, curvatures, inducing, data, moves_points, (has_stages ? 9 : 40) * effort, report);
  move_remainder(Remainder::out_of_noise, trained.model, inducing, data);
  for (std::size_t p = 0; p < before.size(); ++p) trained.model.parameters[p].fixed = before[p].fixed;
}

}  // namespace backsolve::gp
