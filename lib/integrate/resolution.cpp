#include <backsolve/integrate/resolution.hpp>

namespace backsolve::integrate {
namespace {

using equation::Expression;
using equation::Kind;

/// The largest parts that vary in space, and hold nothing but coordinates.
void add_given_parts(const Expression& formula, equation::Expressions& parts) {
  const auto is_other = [](const Expression& part) {
    return part.operands().empty() && !part.number() && part.kind() != Kind::coordinate;
  };
  if (!find_parts(formula, is_other).empty()) {
    for (const Expression& operand : formula.operands()) add_given_parts(operand, parts);
  } else if (holds(formula, {Expression::leaf(Kind::coordinate, "x"), Expression::leaf(Kind::coordinate, "y")})) {
    parts.push_back(formula);
  }
}

}  // namespace

bool resolves(Discretisation& space, const Region& region, const std::function<Matrix(const Matrix&)>& values) {
  Discretisation::Axes axes;
  const Index count = region.axes.size() == 1 ? 5003 : 151;
  for (const equation::CoordinateRange& range : region.axes)
    axes.push_back(as_list(Vector::LinSpaced(count, range.low, range.high)));
  const Matrix exact = values(Discretisation::grid_points(axes));
  const Matrix errors = space.read_grid(space.from_values(values(space.nodes())), axes) - exact;
  for (Index c = 0; c < exact.cols(); ++c) {
    const double variation = (exact.col(c).array() - exact.col(c).mean()).matrix().norm();
    if (errors.col(c).norm() > 0.2 * variation + 1e-10 * exact.col(c).norm()) return false;
  }
  return true;
}

bool resolves_rates(Discretisation& space, const Region& region, const Evolution& evolution, const Interval& times) {
  equation::Expressions parts;
  for (const Expression& rate : evolution.rates) add_given_parts(rate, parts);
  if (parts.empty() || region.axes.empty()) return true;
  const Expression time = Expression::leaf(Kind::coordinate, "t");
  const bool moves = std::ranges::any_of(parts, [&](const Expression& part) { return holds(part, {time}); });
  const std::vector<double> shares = moves ? std::vector{0.03, 0.29, 0.53, 0.79, 1.0} : std::vector{0.0};
  return std::ranges::all_of(shares, [&](double share) {
    return resolves(space, region, [&](const Matrix& points) {
      return region.evaluate(parts, points, std::lerp(times.low, times.high, share));
    });
  });
}

}  // namespace backsolve::integrate
