#include <backsolve/equation/complex.hpp>
#include <backsolve/pinn/model.hpp>

namespace backsolve::pinn {

using equation::Expression;
using equation::Expressions;
using equation::Kind;

Names Layout::functions() const {
  Names names;
  for (const auto& [name, arguments] : problem.unknown_functions) names.push_back(name);
  return names;
}

Expressions Layout::coordinates() const {
  Expressions list;
  for (const char letter : letters) list.push_back(Expression::leaf(Kind::coordinate, {letter}));
  return list;
}

Expressions Layout::field_values() const {
  Expressions list;
  for (const std::string& name : fields()) list.push_back(Expression::leaf(Kind::field, name));
  return list;
}

Expressions Layout::coefficients() const {
  Expressions list;
  for (const equation::Unknown& each : problem.unknowns) list.push_back(Expression::leaf(Kind::coefficient, each.name));
  return list;
}

Expressions Layout::residuals() const {
  Expressions list;
  for (const equation::Equation& each : problem.equations) list.push_back(each.residual);
  for (const equation::Equation& each : problem.conditions) list.push_back(each.residual);
  return list;
}

bool Layout::holds(const Expression& part) const {
  return std::ranges::any_of(residuals(), [&](const Expression& each) { return equation::holds(each, {part}); });
}

Expressions Layout::calls(const std::string& function) const {
  Expressions list;
  for (const Expression& residual : residuals()) {
    for (const Expression& call : find_parts(
             residual, [&](const Expression& part) { return part.kind() == Kind::call && part.name() == function; })) {
      const Expression plain = Expression::make(Kind::call, call.operands(), function);
      if (std::ranges::count(list, plain) == 0) list.push_back(plain);
    }
  }
  return list;
}

equation::Problem network_problem(const std::vector<equation::Source>& sources, const Names& columns) {
  equation::Problem problem = equation::in_real_fields(equation::parse_problem(sources, {columns, true}));
  problem.fields.insert(problem.fields.end(), problem.inputs.begin(), problem.inputs.end());
  return problem;
}

Index Solution::start_of(std::size_t network) const {
  Index start = 0;
  for (std::size_t n = 0; n < network; ++n) start += networks[n].size();
  return start;
}

Vector Solution::variables() const {
  Vector all(size());
  for (std::size_t n = 0; n < networks.size(); ++n)
    all.segment(start_of(n), networks[n].size()) = networks[n].layers.weights;
  all.tail(coefficients.size()) = coefficients.cwiseQuotient(coefficient_scales);
  return all;
}

void Solution::assign(const Vector& variables) {
  for (std::size_t n = 0; n < networks.size(); ++n)
    networks[n].layers.weights = variables.segment(start_of(n), networks[n].size());
  coefficients = variables.tail(coefficients.size()).cwiseProduct(coefficient_scales);
}

}  // namespace backsolve::pinn
