#include <backsolve/equation/derivative.hpp>
#include <backsolve/equation/functions.hpp>

namespace backsolve::equation {
namespace {

/// The derivative of a part that is not to be taken apart, as leaves and fractional derivatives are not.
using BaseRule = std::function<std::optional<Expression>(const Expression&)>;

Expression chain_rule(const Expression& formula, const BaseRule& base) {
  const Expressions& operands = formula.operands();
  if (const auto known = base(formula)) return *known;
  if (operands.empty() || formula.kind() == Kind::fractional) return 0;
  Expressions slopes;
  for (const Expression& operand : operands) slopes.push_back(chain_rule(operand, base));
  const Expression& a = operands.front();
  const Expression& b = operands.back();
  switch (formula.kind()) {
    case Kind::add:
      return slopes[0] + slopes[1];
    case Kind::multiply:
      return slopes[0] * b + a * slopes[1];
    case Kind::divide:
      return slopes[0] / b - a * slopes[1] / pow(b, 2);
    case Kind::power:
      return slopes[0] * (b * pow(a, b - 1)) + slopes[1] * (formula * function("log", a));
    case Kind::function:
      return slopes[0] * find_function(formula.name())->slope(a);
    default:
      Expression sum;
      for (std::size_t i = 0; i < operands.size(); ++i) {
        sum = sum + slopes[i] * Expression::make(Kind::call, operands, formula.name(),
                                                 formula.axes() + static_cast<char>('a' + i));
      }
      return sum;
  }
}

}  // namespace

Expression total_derivative(const Expression& formula, char coordinate) {
  return chain_rule(formula, [coordinate](const Expression& part) -> std::optional<Expression> {
    if (part.kind() == Kind::field) return Expression::leaf(Kind::field, part.name(), part.axes() + coordinate);
    if (part.kind() == Kind::coordinate && part.name()[0] == coordinate) return 1;
    if (part.kind() != Kind::fractional) return std::nullopt;
    // Operators with a constant symbol commute with derivatives.
    return Expression::make(Kind::fractional, {total_derivative(part.operands()[0], coordinate), part.operands()[1]},
                            part.name(), part.axes());
  });
}

Expression partial_derivative(const Expression& formula, const Expression& by) {
  return chain_rule(formula,
                    [&](const Expression& part) { return part == by ? std::optional<Expression>(1) : std::nullopt; });
}

}  // namespace backsolve::equation
