#include <backsolve/core/error.hpp>
#include <backsolve/equation/complex.hpp>
#include <backsolve/equation/derivative.hpp>

#include <algorithm>
#include <cmath>

namespace backsolve::equation {
namespace {

struct Parts {
  Expression real;
  Expression imaginary;

  [[nodiscard]] bool is_real() const { return imaginary.number() == 0; }
  [[nodiscard]] Expression norm() const { return real * real + imaginary * imaginary; }
};

Parts operator*(const Parts& a, const Parts& b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

Parts operator/(const Parts& a, const Parts& b) {
  if (b.is_real()) return {a.real / b.real, a.imaginary / b.real};
  return a * Parts{b.real, -b.imaginary} / Parts{b.norm(), 0};
}

Parts parts_of(const Expression& formula, const Names& complex_fields) {
  if (formula.kind() == Kind::imaginary_unit) return {0, 1};
  if (formula.kind() == Kind::field && contains(complex_fields, formula.name())) {
    return {Expression::leaf(Kind::field, real_name(formula.name()), formula.axes()),
            Expression::leaf(Kind::field, imaginary_name(formula.name()), formula.axes())};
  }
  if (formula.operands().empty()) return {formula, 0};
  const Expression& first = formula.operands().front();
  const Parts a = parts_of(first, complex_fields);
  const Parts b = formula.operands().size() > 1 ? parts_of(formula.operands().back(), complex_fields) : a;
  const auto rebuilt = [&](const Expression& operand) {
    return Expression::make(formula.kind(),
                            formula.operands().size() > 1 ? Expressions{operand, b.real} : Expressions{operand},
                            formula.name(), formula.axes());
  };
  if (formula.kind() == Kind::add) return {a.real + b.real, a.imaginary + b.imaginary};
  if (formula.kind() == Kind::multiply) return a * b;
  if (formula.kind() == Kind::divide) return a / b;
  if (formula.kind() == Kind::fractional && b.is_real()) return {rebuilt(a.real), rebuilt(a.imaginary)};
  if (formula.kind() == Kind::power && b.is_real()) {
    // abs(h)^2 without the root, which has no derivative at zero.
    if (first.kind() == Kind::function && first.name() == "abs")
      return {pow(parts_of(first.operands()[0], complex_fields).norm(), b.real / 2), 0};
    const double exponent = b.real.number().value_or(0.5);
    Parts power{1, 0};
    for (int i = 0; i < std::min(std::abs(exponent), 9.0); ++i) power = power * a;
    if (!a.is_real() && exponent == std::round(exponent) && std::abs(exponent) < 9)
      return exponent < 0 ? Parts{1, 0} / power : power;
  }
  if (a.is_real() && b.is_real() && formula.kind() != Kind::call) return {rebuilt(a.real), 0};
  if (formula.name() == "abs") return {function("sqrt", a.norm()), 0};
  if (formula.name() == "exp")
    return Parts{function("exp", a.real), 0} * Parts{function("cos", a.imaginary), function("sin", a.imaginary)};
  refuse("'{}' is of a complex value, which only whole powers, abs and exp can be", printable(formula.text()));
}

/// With a factor of one on a complex field's highest derivative, so that each part holds one part of that.
Expression normalised(const Expression& residual, const Names& complex_fields) {
  const Expressions leaves = find_parts(residual, [&](const Expression& part) {
    return part.kind() == Kind::field && contains(complex_fields, part.name());
  });
  if (leaves.empty()) return residual;
  const Expression& highest = *std::ranges::max_element(
      leaves, {}, [](const Expression& leaf) { return std::ranges::count(leaf.axes(), 't'); });
  const Expression lead = partial_derivative(residual, highest);
  return lead.number() == 0 || has_kind(lead, {Kind::field}) ? residual : highest + without(residual, {highest}) / lead;
}

template <class Statement>
void split_all(std::vector<Statement>& statements, const Names& complex_fields) {
  for (const Statement& whole : std::exchange(statements, {})) {
    const Parts parts = parts_of(normalised(whole.residual, complex_fields), complex_fields);
    for (const Expression& part : {parts.real, parts.imaginary}) {
      if (part.number() == 0) continue;
      statements.push_back(whole);
      statements.back().residual = part;
    }
  }
}

}  // namespace

Problem in_real_fields(Problem problem) {
  if (problem.complex_fields.empty()) return problem;
  split_all(problem.equations, problem.complex_fields);
  split_all(problem.conditions, problem.complex_fields);
  for (Names* list : {&problem.fields, &problem.declared_fields}) {
    for (const std::string& name : std::exchange(*list, {})) {
      const Names parts =
          contains(problem.complex_fields, name) ? Names{real_name(name), imaginary_name(name)} : Names{name};
      list->insert(list->end(), parts.begin(), parts.end());
    }
  }
  return problem;
}

}  // namespace backsolve::equation
