#include <backsolve/core/error.hpp>
#include <backsolve/equation/domain.hpp>
#include <backsolve/equation/measurements.hpp>
#include <backsolve/gp/linear_system.hpp>

#include <numeric>

namespace backsolve::gp {
namespace {

using equation::Expression;
using equation::Kind;

equation::Expressions parts_of(const Expression& formula, Kind kind) {
  return find_parts(formula, [kind](const Expression& part) { return part.kind() == kind; });
}

std::vector<equation::Equation> statements_of(const equation::Problem& problem) {
  std::vector<equation::Equation> all = problem.equations;
  for (const equation::Equation& condition : problem.conditions) all.push_back(condition);
  return all;
}

/// A formula as a form in the layout's fields; nothing if it is not linear in them.
std::optional<LinearForm> linear_form(const Expression& formula, const Layout& layout) {
  const auto input = [&](char name) { return index_of(layout.inputs, std::string{name}); };
  const equation::Expressions leaves = parts_of(formula, Kind::field);
  if (std::ranges::none_of(leaves, [&](const Expression& leaf) { return contains(layout.fields, leaf.name()); }) &&
      !has_kind(formula, {Kind::fractional}))
    return LinearForm{{}, formula};
  if (formula.kind() == Kind::field) {
    Term term{index_of(layout.fields, formula.name()), Orders(layout.inputs.size())};
    for (const char axis : formula.axes()) ++term.orders[input(axis)];
    return LinearForm{{term}, 0};
  }
  auto a = linear_form(formula.operands().front(), layout);
  const auto b = linear_form(formula.operands().back(), layout);
  if (!a || !b) return std::nullopt;
  if (formula.kind() == Kind::add) return *a + *b;
  if (formula.kind() == Kind::multiply && a->terms.empty()) return scaled(*b, a->offset);
  if (formula.kind() == Kind::multiply && b->terms.empty()) return scaled(*a, b->offset);
  if (formula.kind() == Kind::divide && b->terms.empty()) return scaled(*a, 1 / b->offset);
  if (formula.kind() != Kind::fractional) return std::nullopt;

  Fractional part{{}, formula.axes().empty(), b->offset};
  for (std::size_t d = 0; d < layout.inputs.size(); ++d) {
    const std::string& name = layout.inputs[d];
    if (part.is_laplacian ? name.size() == 1 && equation::is_space(name[0]) : name == formula.axes())
      part.inputs.push_back(d);
  }
  if (part.inputs.empty()) refuse("fraclap needs a coordinate x, y or z");
  if (part.order.number().value_or(0) < 0) refuse("a fractional order must not be negative");
  const auto varies = [](const Expression& factor) { return has_kind(factor, {Kind::coordinate, Kind::field}); };
  if (varies(a->offset) || std::ranges::any_of(a->terms, varies, &Term::coefficient))
    refuse("a fractional derivative must be of fields with constant factors");
  for (Term& term : a->terms) term.fractional.push_back(part);
  return LinearForm{a->terms, 0};
}

/// The position of the term that an equation defines, if it has one.
std::optional<std::size_t> find_forcing(const std::vector<LinearForm>& forms, std::size_t own, const Layout& layout) {
  const std::vector<Term>& terms = forms[own].terms;
  for (std::size_t t = terms.size(); t-- > 0 && terms.size() > 1;) {
    std::ptrdiff_t uses = 0;
    for (const LinearForm& form : forms) uses += std::ranges::count(form.terms, terms[t].process, &Term::process);
    if (uses == 1 && is_alike(terms[t], {terms[t].process, Orders(layout.inputs.size())})) return t;
  }
  return std::nullopt;
}

std::string coordinates_of(const equation::Problem& problem, const Names& columns) {
  std::string used;
  const std::function<void(const Expression&)> collect = [&](const Expression& part) {
    used += part.kind() == Kind::coordinate ? part.name() : part.axes();
    std::ranges::for_each(part.operands(), collect);
  };
  for (const equation::Equation& statement : statements_of(problem)) collect(statement.residual);
  std::ranges::for_each(problem.regions, collect);
  for (const auto& [name, range] : problem.ranges) used += name;
  for (const equation::Condition& condition : problem.conditions) {
    for (const auto& [name, value] : condition.place) used += name;
  }
  for (const std::string name : {"t", "x", "y", "z"}) {
    if (equation::names_coordinate(columns, name, problem)) used += name;
  }
  std::ranges::sort(used);
  return {used.begin(), std::unique(used.begin(), used.end())};
}

}  // namespace

bool holds_known(const LinearForm& form) {
  const auto holds = [](const equation::Expression& formula) { return has_kind(formula, {equation::Kind::field}); };
  return holds(form.offset) || std::ranges::any_of(form.terms, holds, &Term::coefficient);
}

Layout layout_for(const std::vector<equation::Source>& sources, const Names& columns) {
  const equation::Problem problem = equation::parse_problem(sources, {columns, true});
  if (!problem.complex_fields.empty())
    refuse("this method takes real fields; write an equation for each of the real and imaginary parts");
  if (!problem.unknown_functions.empty())
    refuse("this method takes no unknown function; for an unknown source q, write 'field q'");

  Layout layout;
  layout.problem = joined_text(sources);
  for (const char name : coordinates_of(problem, columns)) layout.inputs.emplace_back(1, name);
  if (layout.inputs.empty()) refuse("the problem has no coordinate; the data needs a column t, x, y or z");
  layout.fields = problem.fields;
  // A measured input is one more noisy field where that leaves the equations linear, and otherwise is taken as exact.
  for (const std::string& name : problem.inputs) {
    layout.fields.push_back(name);
    if (std::ranges::all_of(statements_of(problem), [&](const equation::Equation& each) {
          return linear_form(each.residual, layout).has_value();
        }))
      continue;
    layout.fields.pop_back();
    layout.known.push_back(name);
  }
  return layout;
}

LinearSystem::LinearSystem(const Layout& layout) {
  const Names inputs = layout.kernel_inputs();
  for (std::size_t d = 0; d < inputs.size(); ++d)
    columns.push_back(Expression::leaf(Kind::coordinate, layout.problem.empty() ? fmt::format("#{}", d) : inputs[d]));
  for (const std::string& name : layout.known) columns.push_back(Expression::leaf(Kind::field, name));
  for (std::size_t f = 0; f < layout.fields.size(); ++f) fields.push_back({{{f, Orders(inputs.size())}}, 0});
  latent.resize(fields.size());
  std::iota(latent.begin(), latent.end(), 0);
  if (layout.problem.empty()) return;

  problem = equation::parse_problem({{"", layout.problem}}, {layout.fields, true});
  const std::vector<equation::Equation> statements = statements_of(problem);
  std::vector<LinearForm> forms;
  for (const auto& [residual, text] : statements) {
    const auto form = linear_form(residual, layout);
    if (!form)
      refuse(
          "'{}' is not linear in its fields ({}); hpm-identify takes nonlinear evolution equations, and a measured "
          "coefficient k is declared with 'input k'",
          printable(text), join(layout.fields));
    if (form->terms.empty()) refuse("'{}' holds no field to solve for", printable(text));
    for (const Expression& leaf : parts_of(residual, Kind::field)) {
      if (contains(layout.known, leaf.name()) && !leaf.axes().empty())
        refuse("the measured coefficient {} has no derivative; give that as a column of its own", leaf.name());
    }
    for (const Expression& part : parts_of(residual, Kind::fractional)) {
      is_fractional = true;
      for (const Expression& unknown : parts_of(part.operands()[1], Kind::coefficient))
        orders.push_back(unknown.name());
    }
    forms.push_back(*form);
  }
  for (std::size_t e = 0; e < forms.size(); ++e) {
    const bool is_equation = e < problem.equations.size();
    const auto forcing = is_equation ? find_forcing(forms, e, layout) : std::nullopt;
    if (!forcing) {
      constraints.push_back({forms[e], statements[e].text, std::nullopt});
      if (!is_equation) constraints.back().condition = problem.conditions[e - problem.equations.size()];
      continue;
    }
    LinearForm rest = forms[e];
    const Term defined = rest.terms[*forcing];
    rest.terms.erase(rest.terms.begin() + static_cast<std::ptrdiff_t>(*forcing));
    fields[defined.process] = scaled(rest, -1 / defined.coefficient);
    std::erase(latent, defined.process);
  }
  const auto renumber = [&](LinearForm& form) {
    for (Term& term : form.terms) term.process = std::ranges::find(latent, term.process) - latent.begin();
  };
  std::ranges::for_each(fields, renumber);
  std::ranges::for_each(constraints, renumber, &Constraint::form);
}

}  // namespace backsolve::gp
