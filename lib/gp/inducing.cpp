#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/gp/inducing.hpp>

namespace backsolve::gp {
namespace {

using numeric::Triangle;
using numeric::view;

std::shared_ptr<const Functional> process_itself(const Model& model, std::size_t process) {
  return model.compile({{{process, Orders(model.inputs())}}, 0});
}

Matrix padded(const Model& model, Matrix points) {
  points.conservativeResizeLike(Matrix::Zero(points.rows(), std::ssize(model.system->columns)));
  return points;
}

/// A mini-batch with each row divided by its noise. What Z leaves of a row's variance counts as noise too, as in the
/// talk's update, so that exact rows, and rows far from Z, weigh no more than Z can hold of them.
struct Whitened {
  Whitened(const Model& model, const InducingBasis& basis, const Batch& batch) {
    const Sites sites(*model.channels[batch.channel].functional, batch.points, model.parameters);
    features = basis.features(model, sites);
    Vector left = (1 + InducingBasis::jitter) * variances(model, sites);
    for (Index j = 0; j < features.cols(); ++j) left -= features.col(j).cwiseAbs2();
    noises = (batch.variances(model.noise(batch.channel)) + left.cwiseMax(1e-200)).cwiseSqrt();
    features = noises.cwiseInverse().asDiagonal() * features;
    residuals = (batch.values - sites.offsets()).cwiseQuotient(noises);
  }

  Matrix features;
  Vector residuals;
  Vector noises;
};

}  // namespace

Index mini_batch_rows(Index inducing) { return std::clamp<Index>(131072 / inducing / 256 * 256, 512, 4096); }

InducingBasis::InducingBasis(const Model& model, const InducingPoints& inducing) {
  const Index size = inducing.points.rows();
  for (Index first = 0, end = 0; first < size; first = end) {
    while (end < size && inducing.processes[end] == inducing.processes[first]) ++end;
    functionals_.push_back(process_itself(model, inducing.processes[first]));
    sites.emplace_back(*functionals_.back(), padded(model, inducing.points.middleRows(first, end - first)),
                       model.parameters);
  }
  factor.resize(size, size);
  fill_joint_covariance(model, sites, view(factor));
  factor.diagonal() *= 1 + jitter;
  is_valid = numeric::cholesky(view(factor));
  if (!is_valid) return;
  factor.triangularView<Eigen::StrictlyUpper>().setZero();
  inverse = factor;
  numeric::invert_lower(view(inverse));
}

Matrix InducingBasis::features(const Model& model, const Sites& rows) const {
  Matrix values = cross_covariance(model, rows, sites);
  numeric::multiply(Triangle::lower, view(inverse), view(values).transposed());
  return values;
}

bool add_inducing_points(const Model& model, const Data& data, Index most, double negligible, Random random,
                         InducingPoints& inducing) {
  bool wants_more = false;
  for (std::size_t process = 0; process < model.processes.size(); ++process) {
    Data related = data;
    std::erase_if(related, [&](const Batch& batch) {
      return std::ranges::count(model.channels[batch.channel].functional->form.terms, process, &Term::process) == 0;
    });
    Batch pool;
    for (const Batch& batch : first_rows(related, std::max<Index>(4096, 2 * most))) pool.append(batch);
    if (pool.size() == 0) continue;
    const auto functional = process_itself(model, process);
    const Sites candidates(*functional, pool.points, model.parameters);
    Vector left = variances(model, candidates);
    const double enough =
        std::max(10 * InducingBasis::jitter * left.mean(), negligible * square(model.noise(model.channel_of(process))));
    const Index before = inducing.points.rows();
    const Index room = std::min(pool.size(), most - std::ranges::count(inducing.processes, process));
    Matrix features(pool.size(), before + std::max<Index>(0, room));
    if (before > 0) features.leftCols(before) = InducingBasis(model, inducing).features(model, candidates);
    left -= features.leftCols(before).rowwise().squaredNorm();

    std::vector<Index> chosen;
    for (Index column = before; column < features.cols() && (column == 0 || left.maxCoeff() > enough); ++column) {
      const Vector chances = (left.array() > std::min(enough, left.maxCoeff() / 2)).select(left, 0);
      const Index pick = static_cast<Index>(random.pick({chances.data(), static_cast<std::size_t>(chances.size())}));
      auto next = features.col(column);
      fill_covariance(model, candidates, Sites(*functional, pool.points.row(pick), model.parameters), view(next));
      const Vector earlier = features.row(pick).head(column);
      numeric::multiply(view(features.leftCols(column)), view(earlier), view(next), -1, 1);
      next /= std::sqrt(left[pick]);
      left -= next.cwiseAbs2();
      left[pick] = 0;
      chosen.push_back(pick);
    }
    wants_more |= left.maxCoeff() > enough;
    inducing.points.conservativeResize(before + std::ssize(chosen), model.inputs());
    inducing.points.bottomRows(std::ssize(chosen)) = pool.points(chosen, Eigen::seqN(0, model.inputs()));
    inducing.processes.resize(inducing.points.rows(), process);
  }
  return wants_more;
}

Data beyond_reach(const Model& model, const InducingPoints& inducing, const Data& data) {
  const InducingBasis basis(model, inducing);
  Data far;
  for (const Batch& batch : data) {
    const Vector noises = Whitened(model, basis, batch).noises;
    const Vector own = batch.variances(model.noise(batch.channel)).cwiseSqrt();
    std::vector<Index> rows;
    for (Index i = 0; i < batch.size(); ++i) {
      if (noises[i] > 1.5 * own[i]) rows.push_back(i);
    }
    if (!rows.empty()) far.push_back(batch.rows(rows));
  }
  return far;
}

void move_remainder(Remainder way, Model& model, const InducingPoints& inducing, const Data& data) {
  const InducingBasis basis(model, inducing);
  for (const Batch& batch : data) {
    const Index count = std::min<Index>(batch.size(), 1000);
    const Sites sites(*model.channels[batch.channel].functional, batch.points.bottomRows(count), model.parameters);
    const double left =
        (variances(model, sites).sum() - basis.features(model, sites).squaredNorm()) / static_cast<double>(count);
    Parameter& noise = model.find(Role::noise, batch.channel);
    const double change = 2 * std::max(0.0, left);
    noise.set(std::sqrt(way == Remainder::into_noise
                            ? square(noise.value) + change
                            : std::max(square(noise.value) - change, square(noise.value) / 20)));
  }
}

void Summary::widen() {
  const Index size = inducing.points.rows();
  information.conservativeResizeLike(Matrix::Zero(size, size));
  pull.conservativeResizeLike(Vector::Zero(size));
}

void Summary::absorb(const Model& model, const InducingBasis& basis, const Data& data) {
  const Index size = pull.size();
  const Index step = mini_batch_rows(size);
  for (const Batch& batch : data) {
    std::vector<Matrix> sums(thread_count());  // the information, and the pull beside it
    parallel_ranges(batch.size(), step, [&](Range range) {
      Matrix& sum = sums[range.part].setZero(size, size + 1);
      for (auto first = static_cast<Index>(range.begin); first < static_cast<Index>(range.end); first += step) {
        const Whitened part(model, basis, batch.rows(first, std::min(step, batch.size() - first)));
        numeric::multiply_by_transpose(view(part.features).transposed(), view(sum.leftCols(size)), 1, 1);
        numeric::multiply(view(part.features).transposed(), view(part.residuals), view(sum.rightCols(1)), 1, 1);
      }
    });
    for (const Matrix& sum : sums) {
      if (sum.size() == 0) continue;
      information += sum.leftCols(size);
      pull += sum.col(size);
    }
    if (model.channels[batch.channel].noise) rows += static_cast<double>(batch.size());
  }
}

std::pair<Matrix, Vector> Summary::solve() const {
  // With very many clean rows, rounding in the sums can outweigh the prior's identity.
  for (double share = 0; share < 1e-6; share = std::max(1e-15, 10 * share)) {
    Matrix factor = information;
    factor.diagonal() = (1 + share) * factor.diagonal().array() + 1;
    if (!numeric::cholesky(view(factor))) continue;
    Vector mean = pull;
    numeric::solve_from_factor(view(factor), view(mean));
    return {factor, mean};
  }
  fail("the sums over the rows are not finite");
}

double Summary::left_out_error(const Model& model, const InducingBasis& basis, const Batch& batch) const {
  const auto [factor, mean] = solve();
  Whitened part(model, basis, batch);
  const Eigen::ArrayXd errors = (part.residuals - part.features * mean).cwiseProduct(part.noises);
  numeric::solve(Triangle::lower, view(factor), view(part.features).transposed());
  return std::sqrt((errors / (1 - part.features.rowwise().squaredNorm().array()).max(1e-9)).square().mean());
}

}  // namespace backsolve::gp
