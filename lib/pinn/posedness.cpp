#include <backsolve/equation/derivative.hpp>
#include <backsolve/equation/domain.hpp>
#include <backsolve/pinn/posedness.hpp>

#include <set>

namespace backsolve::pinn {
namespace {

using equation::Condition;
using equation::Expression;
using equation::Expressions;
using equation::Kind;

constexpr std::size_t highest_order = 8;
constexpr std::size_t most_fields = 16;

/// Jacobi's bound on the order of a system: the largest sum of orders, with an equation of its own for each field.
/// Negative if the fields cannot all have one.
int system_order(const equation::Problem& problem, char coordinate) {
  std::vector<int> best(std::size_t{1} << problem.fields.size(), -1);  // for each set of fields
  best[0] = 0;
  for (const equation::Equation& each : problem.equations) {
    const std::vector<int> before = best;
    for (std::size_t f = 0; f < problem.fields.size(); ++f) {
      const int order = order_in(each.residual, problem.fields[f], coordinate);
      const std::size_t own = std::size_t{1} << f;
      for (std::size_t set = 0; set < best.size() && order >= 0; ++set) {
        if ((set & own) == 0 && before[set] >= 0) best[set | own] = std::max(best[set | own], before[set] + order);
      }
    }
  }
  return best.back();
}

/// A formula at one end of a coordinate, with every other leaf at a value that is not special.
double value_at(const Expression& formula, char coordinate, double end, double others = 0.371) {
  const auto value_of = [&](const Expression& part) -> std::optional<Expression> {
    if (part.kind() == Kind::coordinate && part.name()[0] == coordinate) return end;
    return !part.operands().empty() || part.number() ? std::nullopt : std::optional<Expression>(others);
  };
  return substitute(formula, value_of).number().value_or(1);
}

/// For pure transport of one field at a speed that depends on this coordinate alone: whether it flows in at each end.
std::optional<std::array<bool, 2>> inflows(const Layout& layout, char coordinate) {
  const equation::Problem& problem = layout.problem;
  if (problem.fields.size() > 1 || coordinate == 't' || system_order(problem, 't') != 1 ||
      system_order(problem, coordinate) != 1)
    return std::nullopt;
  const auto slope = [&](char axis) {
    return partial_derivative(problem.equations[0].residual, Expression::leaf(Kind::field, problem.fields[0], {axis}));
  };
  const Expression speed = slope(coordinate) / slope('t');
  const Interval& range = problem.ranges.at(coordinate);
  if (value_at(speed, coordinate, range.low) != value_at(speed, coordinate, range.low, -0.73) ||
      value_at(speed, coordinate, range.high) != value_at(speed, coordinate, range.high, -0.73))
    return std::nullopt;
  return std::array{value_at(speed, coordinate, range.low) > 0, value_at(speed, coordinate, range.high) < 0};
}

/// What a condition fixes: its derivatives in time say nothing more on a wall.
std::string subject_of(const Condition& condition) {
  Names parts;
  for (const Expression& leaf : field_leaves(condition.residual)) {
    std::string axes = leaf.axes();
    if (!condition.place.contains('t')) std::erase(axes, 't');
    parts.push_back(leaf.name() + " " + axes);
  }
  return parts.size() == 1 ? parts[0] : condition.residual.text();
}

/// The equations that are singular at one end of a coordinate, as on a polar axis, where they need no condition.
int singular_equations(const Layout& layout, char coordinate, double end) {
  const auto at_end = [&](const Expression& formula) { return value_at(formula, coordinate, end); };
  int count = 0;
  for (const equation::Equation& each : layout.problem.equations) {
    const Expressions leaves = field_leaves(each.residual);
    const auto order = [&](const Expression& leaf) { return std::ranges::count(leaf.axes(), coordinate); };
    const Expression highest = std::ranges::max(leaves, {}, order);
    if (order(highest) > 0 &&
        (at_end(partial_derivative(each.residual, highest)) == 0 || !std::isfinite(at_end(each.residual))))
      ++count;
  }
  return count;
}

void require_conditions_along(const Layout& layout, char coordinate) {
  const equation::Problem& problem = layout.problem;
  const equation::CoordinateRange& range = problem.ranges.at(coordinate);
  const int order = system_order(problem, coordinate);
  if (range.periodic) return;
  std::vector<Condition> given;
  std::set<std::pair<double, std::string>> subjects;  // at each place
  for (const Condition& each : problem.conditions) {
    const bool is_all_round = each.on_boundary && each.place.empty() && equation::is_space(coordinate);
    if (!is_all_round && (each.on_boundary || each.place.size() > 1 || !each.place.contains(coordinate))) continue;
    given.push_back(each);
    for (const double end : {range.low, range.high})
      subjects.emplace(is_all_round ? end : each.place.at(coordinate),
                       subject_of(each) + (each.on_edge ? " edge" : ""));
  }
  const auto count = static_cast<int>(subjects.size());
  const auto has_one_at = [&](double end) {
    return std::ranges::count(subjects, end, &std::pair<double, std::string>::first) > 0;
  };
  // In a partial equation, it also matters where they stand.
  const auto flows_in = inflows(layout, coordinate);
  const bool spreads =
      coordinate != 't' && problem.fields.size() == 1 && order > 1 &&
      std::ranges::count_if(layout.letters, [&](char letter) { return system_order(problem, letter) > 0; }) > 1;
  int singular = 0;
  for (const std::size_t side : {0, 1}) {
    const double end = side == 0 ? range.low : range.high;
    singular += singular_equations(layout, coordinate, end);
    if ((flows_in ? flows_in->at(side) : spreads) && !has_one_at(end) &&
        singular_equations(layout, coordinate, end) == 0)
      refuse(
          "{0} {1} = {2:.6g} has no condition; add one such as '{3} = ... at {1} = {2:.6g}', declare the range "
          "periodic, or give data",
          flows_in ? "the inflow at" : "the end", coordinate, end, problem.fields[0]);
  }
  if (flows_in || count + singular * ((order + 1) / 2) >= order) return;

  // The example is of the field that has the fewest conditions for its order.
  std::string example;
  int largest_lack = -100;
  for (const std::string& field : problem.fields) {
    int lack = 0;
    for (const equation::Equation& each : problem.equations)
      lack = std::max(lack, order_in(each.residual, field, coordinate));
    const auto own = std::ranges::count_if(
        given, [&](const Condition& each) { return order_in(each.residual, field, coordinate) >= 0; });
    if (lack - own <= largest_lack) continue;
    largest_lack = static_cast<int>(lack - own);
    const bool is_time = coordinate == 't';
    const bool low_is_taken = !is_time && std::ranges::any_of(given, [&](const Condition& each) {
      return !each.on_boundary && each.place.at(coordinate) == range.low;
    });
    example = fmt::format("{}{} = ... at {} = {:.6g}", field, is_time && own > 0 ? "_" + std::string(own, 't') : "",
                          coordinate, low_is_taken ? range.high : range.low);
  }
  refuse("the problem needs {} in {} and has {}; add one such as '{}'{}, or give data",
         counted(order, coordinate == 't' ? "initial condition" : "boundary condition"), coordinate, count, example,
         coordinate == 't' ? "" : ", declare the range periodic");
}

}  // namespace

Expressions field_leaves(const Expression& formula) {
  return find_parts(formula, [](const Expression& part) { return part.kind() == Kind::field; });
}

int order_in(const Expression& formula, const std::string& field, char coordinate) {
  int order = -1;
  for (const Expression& leaf : field_leaves(formula)) {
    if (leaf.name() == field) order = std::max(order, static_cast<int>(std::ranges::count(leaf.axes(), coordinate)));
  }
  return order;
}

Expressions state_of(const equation::Problem& problem) {
  Expressions state;
  for (const std::string& field : problem.fields) {
    int order = 0;
    for (const equation::Equation& each : problem.equations)
      order = std::max(order, order_in(each.residual, field, 't'));
    for (int n = 0; n < order; ++n)
      state.push_back(Expression::leaf(equation::Kind::field, field, std::string(n, 't')));
  }
  return state;
}

void require_supported(const Layout& layout, bool has_data) {
  const Expressions residuals = layout.residuals();
  if (layout.fields().size() > most_fields) refuse("a network has up to {} fields", most_fields);
  for (const Expression& residual : residuals) {
    if (has_kind(residual, {Kind::fractional}))
      refuse("a network has no fractional derivatives; hpm-identify, pde-solve and gp-fit take them");
    for (const Expression& leaf : field_leaves(residual)) {
      if (leaf.axes().size() > highest_order)
        refuse("{} is past the limit of {} derivatives", leaf.text(), highest_order);
    }
  }
  Names unknowns = layout.functions();
  for (const std::string& name : unknowns) {
    if (layout.calls(name).empty()) refuse("the unknown function {} is in no equation", name);
  }
  const Expressions coefficients = layout.coefficients();
  for (const Expression& coefficient : coefficients) {
    unknowns.push_back(coefficient.name());
    if (!layout.holds(coefficient)) refuse("the unknown {} is in no equation", coefficient.name());
  }
  if (!has_data && !unknowns.empty()) {
    refuse(
        "{0} {1} unknown, and there is no data; name a file of data (- is standard input), or give a value as in 'let "
        "{2} = ...'",
        listing(unknowns), unknowns.size() > 1 ? "are" : "is", unknowns[0]);
  }
  for (const equation::Equation& each : layout.problem.equations) {
    // The unknowns that no other statement holds.
    Expressions own = find_parts(each.residual, [](const Expression& part) {
      return part.kind() == Kind::coefficient || part.kind() == Kind::call;
    });
    std::erase_if(own, [&](const Expression& unknown) {
      const auto is_same = [&](const Expression& part) {
        return part.kind() == unknown.kind() && part.name() == unknown.name();
      };
      return std::ranges::count_if(residuals,
                                   [&](const Expression& other) { return !find_parts(other, is_same).empty(); }) > 1;
    });
    if (without(each.residual, own).number() == 0)
      refuse(
          "every term of '{}' has an unknown factor, so any multiple of them fits; give one a value with 'let', or add "
          "a condition that fixes its size",
          printable(each.text));
  }
}

void require_places_in_range(const Layout& layout) {
  for (const Condition& condition : layout.problem.conditions) {
    for (const auto& [letter, value] : condition.place) {
      const Interval& range = layout.problem.ranges.at(letter);
      if (std::max(range.low - value, value - range.high) > 1e-9 * range.width())
        refuse("'{}' lies outside {} in [{:.6g}, {:.6g}]", printable(condition.text), letter, range.low, range.high);
    }
  }
}

void require_conditions(const Layout& layout, Report& report) {
  const equation::Problem& problem = layout.problem;
  if (system_order(problem, 't') < 0)
    refuse("the fields {} need an equation each; add one, give a field a formula with 'let', or give data",
           listing(problem.fields));
  for (const char coordinate : layout.letters) require_conditions_along(layout, coordinate);
  if (!problem.regions.empty() && std::ranges::none_of(problem.conditions, &Condition::on_boundary) &&
      std::ranges::any_of(layout.letters,
                          [&](char letter) { return equation::is_space(letter) && system_order(problem, letter) > 1; }))
    refuse("the edge of the region has no condition; add one such as '{} = 0 at edge'", problem.fields[0]);

  for (const std::string& field : problem.fields) {
    const Expression value = Expression::leaf(Kind::field, field);
    if (layout.holds(value)) continue;
    Names corner;
    for (const char letter : layout.letters) {
      if (letter != 't' || layout.letters.size() == 1)
        corner.push_back(fmt::format("{} = {:.6g}", letter, problem.ranges.at(letter).low));
    }
    const std::string cure = fmt::format("a condition such as '{} = 0 at {}'", field, join(corner));
    // A field with no condition at all is a pressure, whose level few care for.
    if (std::ranges::any_of(problem.conditions,
                            [&](const Condition& each) { return order_in(each.residual, field, 't') >= 0; }))
      refuse("any constant can be added to {}; add {}", field, cure);
    report.note("{} is found up to a constant, which {} would fix", field, cure);
  }
}

}  // namespace backsolve::pinn
