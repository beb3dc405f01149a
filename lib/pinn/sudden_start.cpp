#include <backsolve/equation/derivative.hpp>
#include <backsolve/pinn/posedness.hpp>
#include <backsolve/pinn/scaling.hpp>
#include <backsolve/pinn/sudden_start.hpp>

namespace backsolve::pinn {
namespace {

using equation::Condition;
using equation::Expression;
using equation::Kind;

constexpr double earliest_share = 1e-5;  // of the time that diffusion takes, or of the range if that is shorter

bool diffuses(const Layout& layout) {
  const equation::Expressions state = state_of(layout.problem);
  if (state.empty() || std::ranges::any_of(state, [](const Expression& each) { return !each.axes().empty(); }))
    return false;
  return std::ranges::any_of(layout.problem.equations, [](const equation::Equation& each) {
    return std::ranges::any_of(field_leaves(each.residual),
                               [](const Expression& leaf) { return leaf.axes().size() > 1; });
  });
}

/// The formula of each field that a condition gives outright at the first time.
std::map<std::string, Expression> first_state(const Layout& layout) {
  std::map<std::string, Expression> state;
  for (const Condition& each : layout.problem.conditions) {
    const equation::Expressions leaves = field_leaves(each.residual);
    const std::map<char, double> start{{'t', layout.problem.ranges.at('t').low}};
    if (each.place != start || each.on_boundary || leaves.size() != 1 || !leaves[0].axes().empty()) continue;
    const Expression slope = partial_derivative(each.residual, leaves[0]);
    if (!has_kind(slope, {Kind::field})) state.try_emplace(leaves[0].name(), -without(each.residual, leaves) / slope);
  }
  return state;
}

/// The formula with the first state in the place of the fields. Derivatives in time stay.
Expression with_state(const Expression& formula, const std::map<std::string, Expression>& state) {
  return substitute(formula, [&](const Expression& part) -> std::optional<Expression> {
    if (part.kind() != Kind::field || !state.contains(part.name()) || part.axes().find('t') != std::string::npos)
      return std::nullopt;
    Expression value = state.at(part.name());
    for (const char letter : part.axes()) value = total_derivative(value, letter);
    return value;
  });
}

/// Whether diffusion would flatten some detail of the first state within a small part of the range.
bool has_fine_detail(const Layout& layout, const Collocation& collocation, const Solution& solution) {
  if (!layout.problem.complex_fields.empty()) return false;
  const Group& equations = collocation.groups[0];
  Matrix points = collocation.sample(equations, 4096);
  const Sizes sizes = sizes_of(equations.formulas, layout, solution, points.topRows(64));
  points.col(static_cast<Index>(layout.letters.find('t'))).setConstant(layout.problem.ranges.at('t').low);
  for (Index k = 0; k < equations.formulas.size(); ++k) {
    const Expression& residual = layout.problem.equations[k].residual;
    equation::Expressions second = field_leaves(residual);
    std::erase_if(second, [](const Expression& leaf) { return leaf.axes().size() != 2 || leaf.axes()[0] == 't'; });
    const Expression diffusion =
        with_state(residual, first_state(layout)) - with_state(without(residual, second), first_state(layout));
    if (Formulas({diffusion}, layout).at(solution, points).cwiseAbs().maxCoeff() > 8 * sizes.weights()[k]) return true;
  }
  return false;
}

bool has_jump(const Layout& layout, const Collocation& collocation, const Solution& solution) {
  const std::map<std::string, Expression> state = first_state(layout);
  for (const auto& [name, formula] : state) {
    if (!find_parts(formula, [](const Expression& part) {
           return part.kind() == Kind::function && part.name() == "sign";
         }).empty())
      return true;
  }
  for (const Group& group : collocation.groups) {
    if (!group.place || group.place->place.contains('t')) continue;
    const Expression at_start = with_state(group.place->residual, state);
    if (has_kind(at_start, {Kind::field})) continue;
    Matrix points = collocation.sample(group, 64);
    const double size = sizes_of(group.formulas, layout, solution, points).weights()[0];
    points.col(static_cast<Index>(layout.letters.find('t'))).setConstant(layout.problem.ranges.at('t').low);
    if (mean_size(Formulas({at_start}, layout).at(solution, points)) > 0.01 * size) return true;
  }
  return false;
}

}  // namespace

void allow_for_sudden_start(const Task& task, Solution& solution) {
  const Layout& layout = task.layout;
  if (!diffuses(layout) || layout.problem.conditions.empty() || layout.problem.ranges.at('t').periodic) return;
  Solution scaled = solution;
  scale_by_balance(task, scaled);
  const Collocation collocation(layout, scaled, nullptr);
  const bool jumps = has_jump(layout, collocation, scaled);
  if (!jumps && !has_fine_detail(layout, collocation, scaled)) return;
  const Sizes sizes =
      sizes_of(collocation.groups[0].formulas, layout, scaled, collocation.sample(collocation.groups[0], 64));
  const double share = sizes.leading.cwiseQuotient(sizes.weights()).minCoeff();
  nn::InputRange& time = solution.fields().inputs[layout.letters.find('t')];
  const double lead = (jumps ? earliest_share : 100 * earliest_share) * std::clamp(share, 1e-6, 1.0) * time.width();
  if (lead > 1e-12 * std::abs(time.low)) time.origin = time.low - lead;
}

}  // namespace backsolve::pinn
