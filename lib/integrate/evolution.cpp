#include <backsolve/core/error.hpp>
#include <backsolve/equation/derivative.hpp>
#include <backsolve/integrate/evolution.hpp>

#include <algorithm>

namespace backsolve::integrate {
namespace {

using equation::Expression;
using equation::Expressions;
using equation::Kind;

template <class... Args>
[[noreturn]] void out_of_reach(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(ExitStatus::bad_input,
              "the problem is outside this method: " + fmt::format(format, std::forward<Args>(args)...), true);
}

std::size_t order_in(const Expression& field, char axis) {
  return static_cast<std::size_t>(std::ranges::count(field.axes(), axis));
}

Expression time_derivative(const std::string& field, std::size_t order) {
  return Expression::leaf(Kind::field, field, std::string(order, 't'));
}

Expressions fields_in(const Expression& formula) {
  return find_parts(formula, [](const Expression& part) { return part.kind() == Kind::field; });
}

bool is_constant(const Expression& formula) { return !has_kind(formula, {Kind::field, Kind::coordinate}); }

void require_real_and_one_dimensional(const equation::Problem& problem) {
  if (!problem.complex_fields.empty()) out_of_reach("the field {} is complex", problem.complex_fields[0]);
  if (!problem.inputs.empty()) out_of_reach("it has the measured input {}", problem.inputs[0]);
  if (!problem.unknown_functions.empty())
    out_of_reach("it has the unknown function {}", problem.unknown_functions.begin()->first);
  if (!problem.regions.empty()) out_of_reach("it has an 'inside' region");
  for (const equation::Equation& each : problem.equations) {
    const auto strays = [](const Expression& part) {
      const std::string& axes = part.kind() == Kind::coordinate ? part.name() : part.axes();
      return axes.find_first_not_of("tx") != std::string::npos;
    };
    const Expressions found = find_parts(each.residual, strays);
    if (!found.empty()) out_of_reach("{} needs other coordinates than t and x", found[0].text());
  }
}

Jet jet_of(const Expression& part, const Expressions& components) {
  const bool fractional = part.kind() == Kind::fractional;
  const Expression& field = fractional ? part.operands()[0] : part;
  const double order = fractional ? part.operands()[1].number().value_or(-1) : 0;
  const auto component = std::ranges::find(components, time_derivative(field.name(), order_in(field, 't')));
  if (field.kind() != Kind::field || order < 0 || (fractional && part.axes() == "t") || component == components.end()) {
    out_of_reach("a fractional derivative must be of a field, along x, and of a known positive order");
  }
  const bool even = part.name() == "fraclap" && fractional;
  return {part, static_cast<std::size_t>(component - components.begin()),
          static_cast<double>(order_in(field, 'x')) + (even ? 0 : order), even ? order : 0};
}

}  // namespace

std::complex<double> Jet::symbol(double wavenumber) const {
  const double size = std::pow(std::abs(wavenumber), order + even_order);
  const double angle = std::copysign(pi / 2, wavenumber) * order;
  const std::complex<double> turn = std::polar(1.0, angle);
  return size * (order == std::round(order) ? std::complex(std::round(turn.real()), std::round(turn.imag())) : turn);
}

Evolution::Evolution(const equation::Problem& problem) {
  require_real_and_one_dimensional(problem);
  for (const equation::Unknown& unknown : problem.unknowns)
    coefficients.push_back(Expression::leaf(Kind::coefficient, unknown.name));
  std::map<std::string, std::size_t> orders;
  for (const equation::Equation& each : problem.equations) {
    for (const Expression& field : fields_in(each.residual))
      orders[field.name()] = std::max(orders[field.name()], order_in(field, 't'));
  }
  for (const auto& [field, order] : orders) {
    if (order == 0) out_of_reach("{} has no derivative in time", field);
  }
  if (orders.size() != problem.equations.size()) {
    out_of_reach("it has {} for {}", counted(problem.equations.size(), "equation"), counted(orders.size(), "field"));
  }

  for (const equation::Equation& each : problem.equations) {
    Expressions highest = fields_in(each.residual);
    std::erase_if(highest, [&](const Expression& field) { return order_in(field, 't') < orders[field.name()]; });
    const std::string field = highest.empty() ? "" : highest[0].name();
    const Expression lead = partial_derivative(each.residual, time_derivative(field, orders[field]));
    const bool solvable = !highest.empty() && lead.number() != 0 && without(lead, highest) == lead &&
                          std::ranges::all_of(highest, [&](const Expression& part) { return part.name() == field; });
    if (!solvable || std::ranges::count(components, time_derivative(field, 0)) > 0) {
      out_of_reach("'{}' cannot be solved for the time derivative of one field of its own", each.text);
    }
    for (std::size_t order = 0; order < orders[field]; ++order) {
      components.push_back(time_derivative(field, order));
      rates.push_back(time_derivative(field, order + 1));
    }
    rates.back() = -without(each.residual, highest) / lead;
    for (const Expression& part : highest) {
      if (order_in(part, 'x') == 0) continue;
      mass_jets.push_back({part, components.size() - 1, static_cast<double>(order_in(part, 'x'))});
      mass_factors.push_back(partial_derivative(each.residual, part) / lead);
      if (!is_constant(mass_factors.back())) out_of_reach("the factor of {} is not constant", part.text());
    }
    // Checks the fractional derivatives, also those that dropping the highest derivatives has removed.
    for (const Expression& part :
         find_parts(each.residual, [](const Expression& any) { return any.kind() == Kind::fractional; })) {
      if (without(part, highest) != part) out_of_reach("{} is a fractional derivative of a rate", part.text());
    }
  }

  const auto is_jet = [](const Expression& part) {
    return part.kind() == Kind::field || part.kind() == Kind::fractional;
  };
  for (const Expression& rate : rates) {
    for (const Expression& part : find_parts(rate, is_jet)) {
      if (std::ranges::count(jets, part, &Jet::leaf) > 0) continue;
      Jet& jet = jets.emplace_back(jet_of(part, components));
      // A slope can also vanish only because a function such as sign is flat.
      const Expression slope = partial_derivative(rates[jet.component], part);
      const auto hides = [&](const Expression& any) {
        return any.kind() == Kind::function && std::ranges::count(find_parts(any, is_jet), part) > 0;
      };
      jet.has_fixed_slope = is_constant(slope) && find_parts(rates[jet.component], hides).empty();
    }
  }
}

equation::Evaluator Evolution::compile(const Expressions& formulas) const {
  Expressions arrays;
  for (const Jet& jet : jets) arrays.push_back(jet.leaf);
  arrays.push_back(Expression::leaf(Kind::coordinate, "x"));
  Expressions scalars = coefficients;
  scalars.push_back(Expression::leaf(Kind::coordinate, "t"));
  return {formulas, arrays, scalars};
}

}  // namespace backsolve::integrate
