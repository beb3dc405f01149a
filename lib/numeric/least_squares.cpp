#include <backsolve/numeric/least_squares.hpp>

namespace backsolve::numeric {
namespace {

constexpr Index most_corrections = 6;

struct Trial {
  Vector x = {};
  Vector residuals = {};
  double cost = infinity;
};

/// The best point on the way to the root of Jᵀ r(p) + decay·p + damping·(p − x), with J held at x.
Trial follow_valley(LeastSquares& problem, const UpperMatrix& factor, double damping, const Vector& x,
                    const Vector& velocity, double start) {
  Matrix targets(x.size(), most_corrections);
  Matrix changes(x.size(), most_corrections);
  Trial best;
  Vector point = x + velocity;
  for (Index k = 0;; ++k) {
    point = point.cwiseMax(problem.low).cwiseMin(problem.high);
    Vector there = problem.residuals(point);
    const double cost = problem.cost(point, there);
    const double gain = best.cost - cost;
    if (!(gain > 0)) break;
    best = {point, std::move(there), cost};
    if (k == most_corrections || gain < 0.04 * (start - cost)) break;
    changes.col(k) =
        -factor.solve(problem.pull_back(x, best.residuals) + problem.decay.cwiseProduct(point) + damping * (point - x));
    if (!(changes.col(k).norm() < velocity.norm())) break;
    targets.col(k) = point += changes.col(k);

    // Anderson's mixing: the combination of the corrections so far that leaves the least still to correct.
    const Matrix differences = changes.leftCols(k).colwise() - changes.col(k);
    Matrix normal = differences.transpose().lazyProduct(differences);
    Vector shares = differences.transpose() * changes.col(k);
    if (k == 0 || !cholesky(view(normal))) continue;
    solve_from_factor(view(normal), view(shares));
    point -= (targets.leftCols(k).colwise() - targets.col(k)) * shares;
  }
  return best;
}

}  // namespace

double LeastSquares::cost(const Vector& x, const Vector& r) const {
  const double sum = r.squaredNorm() + decay.dot(x.cwiseAbs2());
  return std::isfinite(sum) ? sum : infinity;
}

Expansion LeastSquares::expand(const Vector& x) {
  const Vector r = residuals(x);
  return {cost(x, r), 2 * (pull_back(x, r) + decay.cwiseProduct(x))};
}

bool LevenbergMarquardt::step(LeastSquares& problem, Vector& x, Vector& r) {
  const auto size = static_cast<std::size_t>(x.size());
  if (gram_.size() != size) {
    gram_ = factor_ = UpperMatrix();  // to free the old ones first
    gram_ = factor_ = UpperMatrix(size);
  }
  gram_.set_zero();
  if (!problem.add_gram(x, gram_)) return false;
  const double start = problem.cost(x, r);
  const Vector gradient = problem.pull_back(x, r) + problem.decay.cwiseProduct(x);
  Vector shift = problem.decay;
  for (Index i = 0; i < x.size(); ++i) {
    // A variable that presses against its bound is held there. The others get what covers the rounding of JᵀJ.
    const bool is_held = gradient[i] > 0 ? x[i] <= problem.low[i] : x[i] >= problem.high[i];
    shift[i] += is_held ? 1e30 : 2e-15 * gram_.view()(i, i);
  }
  for (int attempt = 0; attempt < 12; damping *= ++attempt < 4 ? 2.5 : 10) {
    ++factorisations;
    if (!factor_.factor(gram_, shift.array() + damping)) continue;
    const Vector velocity = -factor_.solve(gradient);
    Trial best = follow_valley(problem, factor_, damping, x, velocity, start);
    if (!(best.cost < start)) continue;
    const double expected = damping * velocity.squaredNorm() - gradient.dot(velocity);
    if (start - best.cost > 0.9 * expected) damping = std::max(1e-30, damping / 2);
    x = std::move(best.x);
    r = std::move(best.residuals);
    return true;
  }
  return false;
}

}  // namespace backsolve::numeric
