#include <backsolve/integrate/events.hpp>
#include <backsolve/numeric/matrix.hpp>

#include <numeric>

namespace backsolve::integrate {
namespace {

using equation::Expression;
using equation::Kind;

constexpr Index samples = 8192;

void add_parts_in_time(const Expression& formula, equation::Expressions& parts) {
  const auto is_other = [](const Expression& part) {
    return part.operands().empty() && !part.number() && part.text() != "t";
  };
  if (!formula.number() && find_parts(formula, is_other).empty() && std::ranges::count(parts, formula) == 0)
    parts.push_back(formula);
  for (const Expression& operand : formula.operands()) add_parts_in_time(operand, parts);
}

}  // namespace

std::vector<Interval> find_events(const Evolution& evolution, const Interval& times) {
  equation::Expressions parts;
  for (const Expression& rate : evolution.rates) add_parts_in_time(rate, parts);
  for (const equation::Condition& condition : evolution.problem.conditions) {
    if (!condition.place.contains('t')) add_parts_in_time(condition.residual, parts);
  }
  const double margin = 1e-13 * times.width() + 1e-15 * std::max(std::abs(times.low), std::abs(times.high));
  const Vector grid = Vector::LinSpaced(samples, times.low, times.high);
  std::vector<Interval> events;
  for (const Expression& part : parts) {
    const equation::Evaluator evaluator({part}, {Expression::leaf(Kind::coordinate, "t")}, {});
    const auto is_positive = [&](const Vector& at) -> Eigen::ArrayX<bool> {
      Vector values(at.size());
      evaluator.run(std::array{at.data()}, {}, at.size(), std::array{values.data()});
      return values.array() >= 0;
    };
    const Eigen::ArrayX<bool> signs = is_positive(grid);
    for (Index i = 0; i + 1 < samples; ++i) {
      if (signs[i] == signs[i + 1]) continue;
      Interval bracket{grid[i], grid[i + 1]};
      while (bracket.width() > margin) {
        const double middle = std::midpoint(bracket.low, bracket.high);
        (is_positive(Vector::Constant(1, middle))[0] == signs[i] ? bracket.low : bracket.high) = middle;
      }
      events.push_back({bracket.low - margin, bracket.high + margin});
    }
  }
  std::ranges::sort(events, {}, &Interval::low);
  return events;
}

}  // namespace backsolve::integrate
