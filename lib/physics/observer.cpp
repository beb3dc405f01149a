#include <backsolve/integrate/tangents.hpp>
#include <backsolve/numeric/dense.hpp>
#include <backsolve/physics/observer.hpp>

namespace backsolve::physics {
namespace {

using numeric::view;

constexpr std::size_t most_modes = 600;

LinearModel plain_model(const Snapshot& snapshot, const Record& record, const integrate::PeriodicBox& box,
                        std::size_t modes) {
  Matrix rows = basis_at(snapshot, box, modes);
  LinearModel model(rows.cols(), 0);
  rows.conservativeResize(Eigen::NoChange, rows.cols() + 1);
  for (std::size_t i = 0; i < snapshot.x.size(); ++i) {
    rows(static_cast<Index>(i), model.weights) = snapshot.weight[i] * (snapshot.value[i] - record.mean) / record.spread;
  }
  model.absorb(rows);
  model.observations = snapshot.x.size();
  return model;
}

/// The best of squared-exponential priors of ever shorter length.
SpectralPrior search_lengths(const Snapshot& snapshot, const Record& record, const integrate::PeriodicBox& box,
                             std::size_t limit) {
  SpectralPrior best;
  double best_evidence = -infinity;
  for (std::size_t bandwidth = 1, falls = 0; falls < 1 && (bandwidth == 1 || 3 * bandwidth < limit); bandwidth *= 2) {
    const SpectralPrior prior = SpectralPrior::squared_exponential(static_cast<double>(bandwidth), 0.1);
    const LinearModel model = plain_model(snapshot, record, box, prior.modes_that_matter(snapshot.x.size(), limit));
    const Posterior posterior(model, prior, {});
    // While the misfit is far above this noise, a shorter length may yet explain it.
    const bool explains = posterior.least_cost() < 3 * static_cast<double>(model.observations);
    if (posterior.log_evidence() <= best_evidence && explains) ++falls;
    if (posterior.log_evidence() <= best_evidence) continue;
    best_evidence = posterior.log_evidence();
    best = prior;
  }
  return best;
}

}  // namespace

Matrix basis_at(const Snapshot& snapshot, const integrate::PeriodicBox& box, std::size_t modes) {
  const auto points = static_cast<Index>(snapshot.x.size());
  require_memory(48.0 * static_cast<double>(snapshot.x.size() * modes),
                 "a snapshot of so many points (thin it with field-convert --sample)");
  Matrix basis(points, static_cast<Index>(integrate::weight_count(modes)));
  Eigen::ArrayXd cosine(points);
  Eigen::ArrayXd sine(points);
  for (Index i = 0; i < points; ++i) {
    const integrate::Complex turn = box.phasor(snapshot.x[static_cast<std::size_t>(i)]);
    basis(i, 0) = snapshot.weight[static_cast<std::size_t>(i)];
    cosine[i] = turn.real();
    sine[i] = turn.imag();
  }
  basis.col(1) = basis.col(0).array() * cosine;
  basis.col(2) = basis.col(0).array() * sine;
  for (Index c = 3; c < basis.cols(); c += 2) {
    basis.col(c) = basis.col(c - 2).array() * cosine - basis.col(c - 1).array() * sine;
    basis.col(c + 1) = basis.col(c - 1).array() * cosine + basis.col(c - 2).array() * sine;
  }
  return basis;
}

Matrix Observer::rows(const Snapshot& snapshot, const Matrix& derivatives, const Vector& residual) {
  const Index weights = derivatives.rows();
  const auto modes = static_cast<std::size_t>(weights + 1) / 2;
  const auto same_grid = [&](const Snapshot* other) {
    return other != nullptr && other->x == snapshot.x && other->weight == snapshot.weight;
  };
  const bool worth_rotating = 2 * residual.size() > 3 * weights && same_grid(rotated_);
  if (!same_grid(std::exchange(rotated_, &snapshot)) || (rotation_ && rotation_->cols() != weights)) rotation_.reset();
  if (!worth_rotating) {
    Matrix rows(residual.size(), derivatives.cols() + 1);
    numeric::multiply(view(basis_at(snapshot, box_, modes)), view(derivatives),
                      view(rows.leftCols(derivatives.cols())));
    rows.rightCols(1) = residual;
    return rows;
  }
  if (!rotation_) rotation_.emplace(basis_at(snapshot, box_, modes));
  const Matrix triangle = rotation_->matrixQR().topRows(weights).triangularView<Eigen::Upper>();
  const Vector rotated = rotation_->householderQ().transpose() * residual;
  Matrix rows = Matrix::Zero(weights + 1, derivatives.cols() + 1);
  numeric::multiply(view(triangle), view(derivatives), view(rows.topLeftCorner(weights, derivatives.cols())));
  rows.rightCols(1) << rotated.head(weights), rotated.tail(residual.size() - weights).norm();
  return rows;
}

std::size_t mode_limit(std::size_t points, const integrate::PeriodicBox& box) {
  // Twice Nyquist: scattered points and later snapshots see beyond it.
  const double modes = static_cast<double>(points) * box.length / (box.length - box.gap);
  return std::clamp<std::size_t>(static_cast<std::size_t>(modes), 8, most_modes);
}

PlainFit fit_plain(const Snapshot& snapshot, const Record& record, const integrate::PeriodicBox& box,
                   double noise_floor, const std::optional<SpectralPrior>& start) {
  const std::size_t limit = mode_limit(snapshot.x.size(), box);
  PlainFit fit{start ? *start : search_lengths(snapshot, record, box, limit), {}, -infinity};
  std::size_t modes = 0;
  for (int round = 0; round < 6 && modes < fit.prior.modes_that_matter(snapshot.x.size(), limit); ++round) {
    modes = std::min(limit, fit.prior.modes_that_matter(snapshot.x.size(), limit) * 5 / 4);
    const Posterior posterior = fit_prior(plain_model(snapshot, record, box, modes), {}, noise_floor, 8, fit.prior);
    fit.weights = posterior.weights();
    fit.log_evidence = posterior.log_evidence();
  }
  return fit;
}

}  // namespace backsolve::physics
