#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/equation/derivative.hpp>
#include <backsolve/equation/formula_parser.hpp>
#include <backsolve/equation/functions.hpp>

#include <cmath>

namespace backsolve::equation {
namespace {

constexpr std::size_t deepest_nesting = 200;
constexpr std::size_t most_operands = 1'000'000;
constexpr double highest_order = 12;

Expression fractional(const Cursor& cursor, const Token& at, const std::string& name, const Expression& operand,
                      const Expression& order, const std::string& axes) {
  if (has_kind(order, {Kind::field, Kind::coordinate}) || order.number().value_or(0) > highest_order) {
    cursor.fail_at(at, fmt::format("the order is a coefficient, or a number up to {}", highest_order));
  }
  return Expression::make(Kind::fractional, {operand, order}, name, axes);
}

/// Fails where the derivative would hold a delta function, which no tool could see.
Expression smooth_derivative(const Cursor& cursor, const Token& place, const Expression& formula, char coordinate) {
  for (const Expression& jump : find_parts(
           formula, [](const Expression& part) { return part.kind() == Kind::function && part.name() == "sign"; })) {
    const Expression& level = jump.operands()[0];
    const Expression height = without(partial_derivative(formula, jump), {function("abs", level), level});
    if (total_derivative(level, coordinate).number() != 0 && height.number() != 0)
      cursor.fail_at(place,
                     "this is the derivative of a jump; round that off, as with tanh(s/0.002) for sign(s), or sqrt(s^2 "
                     "+ 1e-6) for abs(s)");
  }
  return total_derivative(formula, coordinate);
}

}  // namespace

Expression FormulaParser::formula(Cursor& cursor) {
  Expression sum = product(cursor);
  while (cursor.peek().is("+") || cursor.peek().is("-"))
    sum = cursor.take().is("+") ? sum + product(cursor) : sum - product(cursor);
  return sum;
}

double FormulaParser::constant(Cursor& cursor) {
  const Token& start = cursor.peek();
  const double value = formula(cursor).number().value_or(missing);
  if (!std::isfinite(value)) cursor.fail_at(start, "expected a number, or a formula of numbers and constants");
  return value;
}

void FormulaParser::check_abbreviation(const std::string& name) {
  const Scope::Abbreviation& abbreviation = scope_.abbreviations.at(name);
  const Expressions arguments(abbreviation.parameters.size(), Expression::leaf(Kind::coefficient, "argument"));
  expanded(abbreviation.body, abbreviation.body.peek(), name, arguments);
}

Expression FormulaParser::product(Cursor& cursor) {
  Expression result = signed_power(cursor);
  for (;;) {
    const Token& next = cursor.peek();
    if (cursor.accept("*")) {
      result = result * signed_power(cursor);
    } else if (cursor.accept("/")) {
      const Expression divisor = signed_power(cursor);
      if (divisor.number() == 0) cursor.fail_at(next, "this divides by zero");
      result = result / divisor;
    } else if (next.is("(") || next.kind == TokenKind::number ||
               (next.kind == TokenKind::name && !next.is("at") && !next.is("in") && !next.is("periodic"))) {
      cursor.fail_at(next, fmt::format("expected an operator; did you mean {}*{}?", cursor.previous().text, next.text));
    } else {
      return result;
    }
  }
}

Expression FormulaParser::signed_power(Cursor& cursor) {
  const Token& start = cursor.peek();
  if (++depth_ > deepest_nesting)
    cursor.fail_at(start, fmt::format("the formula nests more than {} deep", deepest_nesting));
  if (++effort_ > most_operands) cursor.fail_at(start, "written out, the problem is too long");
  Expression result;
  if (cursor.accept("-")) {
    result = -signed_power(cursor);
  } else if (cursor.accept("+")) {
    result = signed_power(cursor);
  } else {
    result = primary(cursor);
    if (cursor.accept("^")) result = pow(result, signed_power(cursor));
  }
  if (!std::isfinite(result.number().value_or(0))) cursor.fail_at(start, "this does not come to a finite real number");
  --depth_;
  return result;
}

Expression FormulaParser::primary(Cursor& cursor) {
  if (cursor.peek().kind == TokenKind::number) return cursor.take().value;
  if (cursor.accept("(")) {
    Expression inner = formula(cursor);
    cursor.expect(")");
    return inner;
  }
  if (cursor.peek().is("at")) cursor.fail_expecting("a number, a name or '('");
  const Token& name = cursor.expect_name("a number, a name or '('");
  return cursor.accept("(") ? called(cursor, name) : named(cursor, name);
}

Expression FormulaParser::named(Cursor& cursor, const Token& name) {
  const auto [base, axes] = scope_.split_derivative(name.text);
  Expression value;
  if (const auto argument = arguments_.find(base); argument != arguments_.end()) {
    value = argument->second;
  } else if (scope_.abbreviations.contains(base) || scope_.functions.contains(base)) {
    // Without brackets, a function takes the arguments of its declaration.
    const bool is_unknown = scope_.functions.contains(base);
    Expressions arguments;
    for (const std::string& own : is_unknown ? scope_.functions.at(base) : scope_.abbreviations.at(base).parameters) {
      if (own == base || scope_.functions.contains(own) || scope_.abbreviations.contains(own))
        cursor.fail_at(name, "'" + base + "' needs its arguments");
      arguments.push_back(named(cursor, {TokenKind::name, own, name.column}));
    }
    value = is_unknown ? Expression::make(Kind::call, arguments, base) : expanded(cursor, name, base, arguments);
  } else if (contains(scope_.fields, base)) {
    value = Expression::leaf(Kind::field, base);
  } else if (scope_.is_coordinate(base)) {
    value = Expression::leaf(Kind::coordinate, base);
  } else if (base == "pi") {
    value = pi;
  } else if (base == "i" && !scope_.complex_fields.empty()) {
    value = Expression::leaf(Kind::imaginary_unit, base);
  } else if (find_function(base) != nullptr) {
    cursor.fail_at(name, fmt::format("{0} is a function: write {0}(...)", base));
  } else if (!axes.empty()) {
    cursor.fail_at(name, "'" + base + "' is a coefficient, which has no derivative");
  } else if (estimating_) {
    value = Expression::leaf(Kind::coefficient, base);
  } else {
    cursor.fail_at(name, fmt::format("'{0}' has no value; give it one with 'let {0} = ...'", base));
  }
  for (const char axis : axes) value = smooth_derivative(cursor, name, value, axis);
  return value;
}

Expression FormulaParser::derivative(Cursor& cursor) {
  Expression result = formula(cursor);
  cursor.expect(",");
  for (bool more = true; more;) {
    if (!scope_.is_coordinate(cursor.peek().text)) cursor.fail_expecting("a coordinate");
    const std::string& axis = cursor.take().text;
    more = cursor.accept(",");
    const Token& start = cursor.peek();
    const bool has_order = more && !scope_.is_coordinate(start.text);
    const Expression order = has_order ? formula(cursor) : 1;
    const double times = order.number().value_or(-1);
    if (times >= 0 && times <= highest_order && times == std::round(times)) {
      for (int i = 0; i < static_cast<int>(times); ++i) result = smooth_derivative(cursor, start, result, axis[0]);
    } else {
      result = fractional(cursor, start, "D", result, order, axis);
    }
    if (has_order) more = cursor.accept(",");
  }
  cursor.expect(")");
  return result;
}

Expression FormulaParser::called(Cursor& cursor, const Token& name) {
  if (name.is("D")) return derivative(cursor);
  const std::string& word = name.text;
  std::size_t wanted = find_function(word) != nullptr ? 1 : 2;
  if (scope_.functions.contains(word)) {
    wanted = scope_.functions.at(word).size();
  } else if (scope_.abbreviations.contains(word) && !scope_.abbreviations.at(word).parameters.empty()) {
    wanted = scope_.abbreviations.at(word).parameters.size();
  } else if (contains(scope_.fields, scope_.split_derivative(word).first)) {
    cursor.fail_at(cursor.previous(), fmt::format("a field takes no arguments; write {0}*(...) for a "
                                                  "product, or '{0} = ... at t = 0' for a condition",
                                                  word));
  } else if (wanted == 2 && !contains({"min", "max", "fraclap"}, word)) {
    cursor.fail_at(name, fmt::format("there is no function '{0}'; write {0}*(...) for a product, or declare "
                                     "'let {0}(x) = ...' or 'unknown {0}(x)'",
                                     word));
  }
  Expressions arguments;
  for (bool more = true; more; more = cursor.accept(",")) arguments.push_back(formula(cursor));
  cursor.expect(")");
  if (arguments.size() != wanted) cursor.fail_at(name, fmt::format("{} takes {}", word, counted(wanted, "argument")));

  const Expression& a = arguments.front();
  const Expression& b = arguments.back();
  if (scope_.functions.contains(word)) return Expression::make(Kind::call, arguments, word);
  if (scope_.abbreviations.contains(word)) return expanded(cursor, name, word, arguments);
  if (word == "fraclap") return fractional(cursor, name, word, a, b, "");
  if (wanted == 2) return (a + b + (word == "max" ? 1 : -1) * function("abs", a - b)) / 2;
  return function(word, a);
}

Expression FormulaParser::expanded(const Cursor& cursor, const Token& name, const std::string& base,
                                   const Expressions& arguments) {
  if (contains(open_, base)) cursor.fail_at(name, "'" + base + "' is defined by itself");
  const Scope::Abbreviation& abbreviation = scope_.abbreviations.at(base);
  auto outer = std::exchange(arguments_, {});
  for (std::size_t i = 0; i < arguments.size(); ++i) arguments_[abbreviation.parameters[i]] = arguments[i];
  open_.push_back(base);
  Cursor body = abbreviation.body;
  Expression value = formula(body);
  body.expect_end();
  open_.pop_back();
  arguments_ = std::move(outer);
  return value;
}

}  // namespace backsolve::equation
