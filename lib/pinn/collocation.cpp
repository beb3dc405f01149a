#include <backsolve/pinn/collocation.hpp>
#include <backsolve/pinn/posedness.hpp>

namespace backsolve::pinn {
namespace {

using equation::Expressions;

constexpr Index pool_factor = 8;
constexpr double outlier_factor = 20;  // of the mean residual

/// Past this, an equation's residual counts by its size and not its square, as in Huber's loss. It is the integral of
/// the residual that does harm, and no network can follow a solution all the way into a singular corner.
double outlier_limit(const Group& group, double mean) {
  return group.place || mean == 0 ? infinity : outlier_factor * mean;
}

equation::Domain domain_of(const Layout& layout, const Solution& solution) {
  equation::Problem problem = layout.problem;
  for (std::size_t d = 0; d < layout.letters.size(); ++d)
    static_cast<Interval&>(problem.ranges.at(layout.letters[d])) = solution.fields().inputs[d];
  return {problem, layout.letters, std::vector<Interval>(layout.letters.size())};
}

}  // namespace

Collocation::Collocation(const Layout& layout, const Solution& solution, const Solution* previous)
    : layout_(layout),
      time_(layout.letters.find('t')),
      span_(time_ < layout.letters.size() ? solution.fields().inputs[time_] : nn::InputRange()),
      domain_(domain_of(layout, solution)),
      previous_(previous) {
  const equation::Problem& problem = layout.problem;
  Expressions residuals;
  for (const equation::Equation& each : problem.equations) residuals.push_back(each.residual);
  if (!residuals.empty()) groups.push_back({"", {residuals, layout}, {}});
  for (auto first = problem.conditions.begin(), end = first; first != problem.conditions.end(); first = end) {
    // The two parts of a complex condition have one text.
    for (residuals.clear(); end != problem.conditions.end() && end->text == first->text; ++end)
      residuals.push_back(end->residual);
    if (previous == nullptr || !first->place.contains('t'))
      groups.push_back({first->text, {residuals, layout}, *first});
  }
  if (previous != nullptr) {
    const double start = span_.low;
    groups.push_back({fmt::format("the handover at t = {:.6g}", start),
                      {state_of(problem), layout},
                      equation::Condition{{}, {{'t', start}}},
                      true});
  }
  densities.resize(groups.size(), 1);
  pools_.resize(groups.size());
}

Matrix Collocation::sample(const Group& group, Index count, std::size_t draw) const {
  try {
    Matrix points = group.place ? domain_.scattered_at(*group.place, count, draw) : domain_.interior(count, draw);
    if (!is_stretched(group)) return points;
    for (double& t : points.col(static_cast<Index>(time_))) t = span_.value_at((t - span_.low) / span_.width());
    return points;
  } catch (const Error& error) {
    refuse("{}{}", group.place ? "'" + printable(group.text) + "': " : "", error.what());
  }
}

Sizes Collocation::sizes(const Group& group, const Solution& solution, const Matrix& points) const {
  Sizes own = sizes_of(group.formulas, layout_, solution, points);
  if (group.is_handover)
    own.residuals = own.residuals.cwiseMin(sizes_of(group.formulas, layout_, *previous_, points).residuals);
  return own;
}

bool Collocation::is_stretched(const Group& group) const {
  return span_.is_logarithmic() && !(group.place && group.place->place.contains('t'));
}

// An equation is taken in the network's own time. A condition keeps its mean square over true time.
Vector Collocation::stretches(const Group& group, const Matrix& points) const {
  if (!is_stretched(group)) return Vector::Ones(points.rows());
  const Vector slopes = points.col(static_cast<Index>(time_)).unaryExpr([&](double t) { return span_.stretch_at(t); });
  return group.place ? slopes.cwiseSqrt() : slopes;
}

void Collocation::refresh(Index interior_count, std::size_t draw) {
  for (std::size_t g = 0; g < groups.size(); ++g) {
    const Group& group = groups[g];
    Pool& pool = pools_[g];
    const Index usual = group.place ? std::clamp<Index>(2 * domain_.count_at(*group.place, interior_count), 32,
                                                        std::max<Index>(32, interior_count))
                                    : interior_count;
    const Index wanted = static_cast<Index>(densities[g] * static_cast<double>(usual));
    // Finding the edge of a region is slow, so that pool serves several draws.
    if (group.place && group.place->on_boundary && wanted == pool.wanted && draw % 16 != 0) continue;
    pool.wanted = wanted;
    pool.points = sample(group, pool_factor * wanted, draw);
    pool.stretches = stretches(group, pool.points);
    pool.targets = group.is_handover ? group.formulas.at(*previous_, pool.points)
                                     : Matrix::Zero(pool.points.rows(), group.formulas.size());
  }
}

Matrix Collocation::first_points(const Group& group, Index count) const {
  const Matrix& points = pools_[&group - groups.data()].points;
  return points.topRows(std::min(count, points.rows()));
}

std::vector<Misses> Collocation::check(const Solution& solution, nn::Budget& budget) {
  std::vector<Misses> all;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    const Group& group = groups[g];
    Pool& pool = pools_[g];
    budget.operations += static_cast<double>(pool.points.rows()) * group.formulas.operations(solution);
    pool.misses = ((group.formulas.at(solution, pool.points) - pool.targets) * group.sizes.cwiseInverse().asDiagonal())
                      .rowwise()
                      .norm()
                      .cwiseProduct(pool.stretches);
    const Vector finite = pool.misses.array().isFinite().select(pool.misses, 0);
    const auto count = static_cast<double>(pool.misses.array().isFinite().count());
    const double mean = finite.sum() / count;
    all.push_back(count < 0.5 * static_cast<double>(finite.size())
                      ? Misses{infinity, infinity}
                      : Misses{finite.dot(finite.cwiseMin(outlier_limit(groups[g], mean))) / count, mean});
  }
  return all;
}

std::vector<Rows> Collocation::choose() const {
  std::vector<Rows> all;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    const Pool& pool = pools_[g];
    const auto size = static_cast<double>(pool.misses.size());
    const Vector misses = pool.misses.array().isFinite().select(pool.misses, 0);
    const double mean = misses.mean();
    const double share = static_cast<double>(pool.wanted) / size;
    // Any first part of a pool is spread evenly. A point is taken if it lies in the part that its chance stands for.
    std::vector<Index> taken;
    std::vector<double> weights;
    for (Index i = 0; i < misses.size(); ++i) {
      const double chance = std::min(1.0, share * (mean > 0 ? (1 + misses[i] / mean) / 2 : 1));
      if (static_cast<double>(i) >= chance * size || !std::isfinite(pool.misses[i])) continue;
      taken.push_back(i);
      weights.push_back(1 / chance);
    }
    const Vector restraint = (outlier_limit(groups[g], mean) / misses(taken).array()).min(1);
    const Vector scaled = (as_vector(weights).cwiseProduct(restraint) / as_vector(weights).sum()).cwiseSqrt();
    all.push_back({&groups[g].formulas, pool.points(taken, Eigen::indexing::all),
                   scaled.cwiseProduct(pool.stretches(taken)) * groups[g].sizes.cwiseInverse().transpose(),
                   pool.targets(taken, Eigen::indexing::all)});
  }
  return all;
}

}  // namespace backsolve::pinn
