#include <backsolve/equation/complex.hpp>
#include <backsolve/equation/derivative.hpp>
#include <backsolve/integrate/evolution.hpp>

#include <algorithm>

namespace backsolve::integrate {
namespace {

using equation::Expression;
using equation::Expressions;
using equation::Kind;

int order_in(const Expression& field, char axis) { return static_cast<int>(std::ranges::count(field.axes(), axis)); }

Expression time_derivative(const std::string& field, std::size_t order) {
  return Expression::leaf(Kind::field, field, std::string(order, 't'));
}

Expressions fields_in(const Expression& formula, const Names& inputs = {}) {
  return find_parts(
      formula, [&](const Expression& part) { return part.kind() == Kind::field && !contains(inputs, part.name()); });
}

bool is_constant(const Expression& formula) { return !has_kind(formula, {Kind::field, Kind::coordinate}); }

bool is_jet(const Expression& part) { return part.kind() == Kind::field || part.kind() == Kind::fractional; }

Expression order_slope_leaf(const Expression& jet) { return Expression::leaf(Kind::field, "slope of " + jet.text()); }

std::size_t dimensions_of(const equation::Problem& problem) {
  if (!problem.unknown_functions.empty())
    out_of_reach("it has the unknown function {}", problem.unknown_functions.begin()->first);
  if (!problem.regions.empty()) out_of_reach("it has an 'inside' region");
  std::string used;
  const std::function<void(const Expression&)> collect = [&](const Expression& part) {
    const std::string& axes = part.kind() == Kind::coordinate ? part.name() : part.axes();
    if (axes.find_first_not_of("txy") != std::string::npos)
      out_of_reach("{} needs other coordinates than t, x and y", part.text());
    if (contains(problem.inputs, part.name()) && !axes.empty())
      out_of_reach("{} is a derivative of a measured input", part.text());
    used += part.name() == "fraclap" ? "x" : axes;
    std::ranges::for_each(part.operands(), collect);
  };
  for (const equation::Equation& each : problem.equations) collect(each.residual);
  for (const equation::Condition& each : problem.conditions) {
    collect(each.residual);
    for (const auto& [axis, position] : each.place) used += axis;
  }
  for (const auto& [axis, range] : problem.ranges) used += axis;
  if (used.find_first_not_of("txy") != std::string::npos) out_of_reach("it has other coordinates than t, x and y");
  const bool has_x = used.find('x') != std::string::npos;
  if (used.find('y') != std::string::npos && !has_x) out_of_reach("one coordinate in space must be called x");
  return !has_x ? 0 : used.find('y') != std::string::npos ? 2 : 1;
}

}  // namespace

std::complex<double> Jet::symbol(double kx, double ky, double order) const {
  std::complex<double> value = 1;
  for (int i = 0; i < orders[0] + orders[1]; ++i) value *= std::complex(0.0, i < orders[0] ? kx : ky);
  if (fraction == Fraction::none) return value;
  const std::complex<double> base =
      fraction == Fraction::laplacian ? std::hypot(kx, ky) : std::complex(0.0, fraction == Fraction::along_x ? kx : ky);
  if (base == 0.0) return order == 0 && !is_order_slope ? value : 0;
  return value * std::exp(order * std::log(base)) * (is_order_slope ? std::log(base) : 1);
}

Evolution::Evolution(const equation::Problem& given, std::size_t least_dimensions)
    : problem(in_real_fields(given)), dimensions(std::max(least_dimensions, dimensions_of(problem))) {
  for (const equation::Unknown& unknown : problem.unknowns)
    coefficients.push_back(Expression::leaf(Kind::coefficient, unknown.name));
  for (const std::string& name : problem.inputs) inputs.push_back(Expression::leaf(Kind::field, name));
  std::map<std::string, std::size_t> orders;
  for (const equation::Equation& each : problem.equations) {
    for (const Expression& field : fields_in(each.residual, problem.inputs))
      orders[field.name()] = std::max<std::size_t>(orders[field.name()], order_in(field, 't'));
  }
  if (orders.size() != problem.equations.size()) {
    const auto timeless = std::ranges::find(orders, 0, [](const auto& entry) { return entry.second; });
    out_of_reach("it has {} for {}{}", counted(problem.equations.size(), "equation"), counted(orders.size(), "field"),
                 timeless == orders.end()
                     ? ""
                     : fmt::format("; if {0} is measured and drives the others, write 'input {0}'", timeless->first));
  }
  Names timeless;
  for (const auto& [field, order] : orders) {
    if (order == 0) timeless.push_back(field);
  }
  Expressions constraints;
  for (const equation::Equation& each : problem.equations) {
    const bool moves =
        std::ranges::any_of(fields_in(each.residual), [](const Expression& field) { return order_in(field, 't') > 0; });
    if (!moves && !timeless.empty()) constraints.push_back(each.residual);
    if (moves || timeless.empty()) add_equation(each, orders);
  }
  if (!timeless.empty())
    take_out_pressure(timeless[0], timeless.size() == 1 && constraints.size() == 1 ? constraints[0] : 0);

  for (const Expression& rate : rates) add_jets(rate);
  for (const equation::Condition& condition : problem.conditions) {
    const bool is_gauge =
        pressure && std::ranges::count(fields_in(condition.residual), pressure->name, &Expression::name) > 0;
    if (condition.place.contains('t') || is_gauge) continue;
    add_jets(condition.residual);
    const Expression rate = total_derivative(condition.residual, 't');
    const auto is_given = [&](const Expression& part) {
      return std::ranges::count(components, time_derivative(part.name(), order_in(part, 't'))) > 0;
    };
    if (!std::ranges::all_of(fields_in(rate), is_given)) continue;
    implied_conditions.push_back(condition);
    add_jets(implied_conditions.back().residual = rate);
  }
}

void Evolution::add_equation(const equation::Equation& each, const std::map<std::string, std::size_t>& orders) {
  Expressions highest = fields_in(each.residual, problem.inputs);
  std::erase_if(highest, [&](const Expression& field) {
    return order_in(field, 't') < std::max<int>(1, static_cast<int>(orders.at(field.name())));
  });
  // A rate that an earlier equation has given may stand in a later one.
  Expression residual = each.residual;
  std::erase_if(highest, [&](const Expression& part) {
    const auto earlier = std::ranges::find(components, time_derivative(part.name(), orders.at(part.name()) - 1));
    if (earlier == components.end() || !mass_jets.empty() ||
        part != time_derivative(part.name(), orders.at(part.name())))
      return false;
    residual = substitute(residual, [&](const Expression& any) {
      return any == part ? std::optional(rates[earlier - components.begin()]) : std::nullopt;
    });
    return true;
  });
  const std::string field = highest.empty() ? "" : highest[0].name();
  const Expression lead = highest.empty() ? 0 : partial_derivative(residual, time_derivative(field, orders.at(field)));
  const bool solvable = lead.number() != 0 && without(lead, highest) == lead &&
                        std::ranges::all_of(highest, [&](const Expression& part) { return part.name() == field; });
  if (!solvable || std::ranges::count(components, time_derivative(field, 0)) > 0)
    out_of_reach("'{}' cannot be solved for the time derivative of one field of its own", each.text);
  for (std::size_t order = 0; order < orders.at(field); ++order) {
    components.push_back(time_derivative(field, order));
    rates.push_back(time_derivative(field, order + 1));
  }
  rates.back() = -without(residual, highest) / lead;
  for (const Expression& part : highest) {
    if (order_in(part, 'x') + order_in(part, 'y') == 0) continue;
    mass_jets.push_back({part, components.size() - 1, {order_in(part, 'x'), order_in(part, 'y')}});
    mass_factors.push_back(partial_derivative(residual, part) / lead);
    if (!is_constant(mass_factors.back())) out_of_reach("the factor of {} is not constant", part.text());
  }
  // Checks the fractional derivatives, also those that dropping the highest derivatives has removed.
  for (const Expression& part :
       find_parts(residual, [](const Expression& any) { return any.kind() == Kind::fractional; })) {
    if (without(part, highest) != part) out_of_reach("{} is a fractional derivative of a rate", part.text());
  }
}

void Evolution::take_out_pressure(const std::string& name, const Expression& divergence) {
  const Expressions terms = fields_in(divergence);
  Pressure found{name, {}, 0};
  bool is_sound = terms.size() == 2 && terms[0].axes() != terms[1].axes() && without(divergence, terms).number() == 0 &&
                  partial_derivative(divergence, terms[0]) == partial_derivative(divergence, terms[1]) &&
                  is_constant(partial_derivative(divergence, terms[0]));
  for (std::size_t i = 0; i < 2 && is_sound; ++i) {
    const std::size_t c = std::ranges::find(components, time_derivative(terms[i].name(), 0)) - components.begin();
    is_sound = c < components.size() && (terms[i].axes() == "x" || terms[i].axes() == "y");
    if (!is_sound) break;
    const Expression gradient = Expression::leaf(Kind::field, name, terms[i].axes());
    const Expression factor = partial_derivative(rates[c], gradient);
    is_sound = is_constant(factor) && factor.number() != 0 && (i == 0 || factor == found.factor);
    found.factor = factor;
    found.velocity.at(terms[i].axes() == "x" ? 0 : 1) = c;
    rates[c] = without(rates[c], {gradient});
  }
  for (const Expression& rate : rates) is_sound &= std::ranges::count(fields_in(rate), name, &Expression::name) == 0;
  if (!is_sound)
    out_of_reach(
        "{0} has no derivative in time, and is not the pressure of a flow with u_x + v_y = 0; if it is an "
        "abbreviation, write 'let {0} = ...'",
        name);
  pressure = found;
}

void Evolution::add_jets(const Expression& formula) {
  for (const Expression& part : find_parts(formula, is_jet)) {
    if (std::ranges::count(jets, part, &Jet::leaf) > 0 || std::ranges::count(inputs, part) > 0) continue;
    const bool is_fractional = part.kind() == Kind::fractional;
    const Expression& field = is_fractional ? part.operands()[0] : part;
    const auto component = std::ranges::find(components, time_derivative(field.name(), order_in(field, 't')));
    if (is_fractional &&
        (field.kind() != Kind::field || part.operands()[1].number().value_or(0) < 0 || part.axes() == "t"))
      out_of_reach("a fractional derivative must be of a field, along space, and of a positive order");
    if (component == components.end()) out_of_reach("no equation gives {}", field.text());
    Jet jet{
        part, static_cast<std::size_t>(component - components.begin()), {order_in(field, 'x'), order_in(field, 'y')}};
    // A slope can also vanish only because a function such as sign is flat.
    const auto hides = [&](const Expression& any) {
      return any.kind() == Kind::function && std::ranges::count(find_parts(any, is_jet), part) > 0;
    };
    jet.has_fixed_slope =
        is_constant(partial_derivative(rates[jet.component], part)) && find_parts(rates[jet.component], hides).empty();
    if (is_fractional) {
      jet.fraction = part.axes().empty()  ? Jet::Fraction::laplacian
                     : part.axes() == "x" ? Jet::Fraction::along_x
                                          : Jet::Fraction::along_y;
      jet.fractional_order = part.operands()[1];
    }
    jets.push_back(jet);
    if (jet.fractional_order.number()) continue;
    jet.leaf = order_slope_leaf(part);
    jet.is_order_slope = jet.has_fixed_slope = true;
    jets.push_back(jet);
  }
}

bool Evolution::needs_waves() const {
  return pressure || !mass_jets.empty() ||
         std::ranges::any_of(jets, [](const Jet& jet) { return jet.fraction != Jet::Fraction::none; });
}

bool Evolution::is_linear() const {
  Expressions formulas = rates;
  for (const equation::Condition& condition : problem.conditions) formulas.push_back(condition.residual);
  return std::ranges::all_of(formulas, [&](const Expression& formula) {
    const auto bends = [](const Expression& part) {
      return part.kind() == Kind::function && has_kind(part, {Kind::field});
    };
    return find_parts(formula, bends).empty() && std::ranges::none_of(jets, [&](const Jet& jet) {
             return has_kind(partial_derivative(formula, jet.leaf), {Kind::field});
           });
  });
}

Expression Evolution::slope(const Expression& formula, const Expression& by) const {
  Expression sum = partial_derivative(formula, by);
  for (const Jet& jet : jets) {
    if (!jet.is_order_slope)
      sum = sum + partial_derivative(jet.fractional_order, by) * partial_derivative(formula, jet.leaf) *
                      order_slope_leaf(jet.leaf);
  }
  return sum;
}

equation::Evaluator Evolution::compile(const Expressions& formulas) const {
  Expressions arrays;
  for (const Jet& jet : jets) arrays.push_back(jet.leaf);
  for (std::size_t axis = 0; axis < dimensions; ++axis)
    arrays.push_back(Expression::leaf(Kind::coordinate, axis_name(axis)));
  Expressions scalars = coefficients;
  scalars.insert(scalars.end(), inputs.begin(), inputs.end());
  scalars.push_back(Expression::leaf(Kind::coordinate, "t"));
  return {formulas, arrays, scalars};
}

std::optional<std::pair<Expression, double>> Evolution::initial_value(std::size_t component) const {
  std::optional<std::pair<Expression, double>> found;
  for (const equation::Condition& condition : problem.conditions) {
    const Expression factor = partial_derivative(condition.residual, components[component]);
    const Expression rest = without(condition.residual, {components[component]});
    if (!condition.place.contains('t') || factor.number().value_or(0) == 0 || has_kind(rest, {Kind::field})) continue;
    if (found || condition.place.size() > 1 || condition.on_boundary)
      fail("{0} needs one initial condition, as in '{0} = 1 at t = 0'", components[component].text());
    found.emplace(-rest / factor, condition.place.at('t'));
  }
  return found;
}

}  // namespace backsolve::integrate
