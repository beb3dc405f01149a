#include <backsolve/core/error.hpp>
#include <backsolve/equation/expression.hpp>
#include <backsolve/equation/functions.hpp>

#include <algorithm>
#include <cmath>

namespace backsolve::equation {

struct Expression::Node {
  Kind kind;
  double value;
  std::string name;
  std::string axes;
  Expressions operands;
  std::string text;
  std::size_t depth;
};

namespace {

constexpr std::size_t longest_text = 1'000'000;
constexpr std::size_t deepest = 1000;

std::optional<Expression> simplified_product(const Expression& a, const Expression& b) {
  if (a.number() == 0 || b.number() == 0) return 0;
  if (a.number() == 1) return b;
  if (b.number()) return b * a;
  const bool nested_factor = a.number() && b.kind() == Kind::multiply && b.operands()[0].number();
  return nested_factor ? std::optional(a * b.operands()[0] * b.operands()[1]) : std::nullopt;
}

std::optional<Expression> simplified(Kind kind, const Expressions& operands, const std::string& name) {
  if (kind == Kind::call) return std::nullopt;
  const Expression& a = operands.front();
  const Expression& b = operands.back();
  const auto x = a.number();
  const auto y = b.number();
  if (x && y && kind == Kind::function) return find_function(name)->evaluate(*x);
  if (x && y && kind != Kind::fractional) return evaluate_operation(kind, *x, *y);
  if (kind == Kind::multiply) return simplified_product(a, b);
  if (kind == Kind::add && (x == 0 || y == 0)) return x == 0 ? b : a;
  if ((kind == Kind::divide || kind == Kind::fractional) && x == 0) return 0;
  if ((kind == Kind::divide || kind == Kind::power) && y == 1) return a;
  if (kind == Kind::power && y == 0) return 1;
  return std::nullopt;
}

std::string spell(Kind kind, const std::string& name, const std::string& axes, const Expressions& operands) {
  Names parts;
  for (const Expression& operand : operands) parts.push_back(operand.text());
  if (kind >= Kind::add && kind <= Kind::power) {
    constexpr std::array signs{" + ", "*", "/", "^"};
    return "(" + join(parts, signs.at(static_cast<std::size_t>(kind) - static_cast<std::size_t>(Kind::add))) + ")";
  }
  return name + (axes.empty() ? "" : "_" + axes) + (operands.empty() ? "" : "(" + join(parts) + ")");
}

void collect(const Expression& formula, const std::function<bool(const Expression&)>& wanted, Expressions& found) {
  if (!wanted(formula)) {
    for (const Expression& operand : formula.operands()) collect(operand, wanted, found);
  } else if (std::ranges::find(found, formula) == found.end()) {
    found.push_back(formula);
  }
}

}  // namespace

Expression::Expression(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

Expression::Expression(double value) : Expression(Node{Kind::number, value, "", "", {}, fmt::format("{}", value), 0}) {}

Expression Expression::leaf(Kind kind, const std::string& name, std::string axes) {
  std::ranges::sort(axes);
  return Expression(Node{kind, 0, name, axes, {}, spell(kind, name, axes, {}), 0});
}

Expression Expression::make(Kind kind, const Expressions& operands, const std::string& name, std::string axes) {
  if (const auto simpler = simplified(kind, operands, name)) return *simpler;
  std::ranges::sort(axes);
  Node node{kind, 0, name, axes, operands, spell(kind, name, axes, operands), 0};
  for (const Expression& operand : operands) node.depth = std::max(node.depth, operand.node_->depth + 1);
  if (node.text.size() > longest_text || node.depth > deepest) {
    fail("written out, the formula is past the limits of {} characters or {} levels", longest_text, deepest);
  }
  return Expression(std::move(node));
}

Kind Expression::kind() const { return node_->kind; }
const std::string& Expression::name() const { return node_->name; }
const std::string& Expression::axes() const { return node_->axes; }
const Expressions& Expression::operands() const { return node_->operands; }
const std::string& Expression::text() const { return node_->text; }
std::optional<double> Expression::number() const {
  return kind() == Kind::number ? std::optional(node_->value) : std::nullopt;
}

Expression operator+(const Expression& a, const Expression& b) { return Expression::make(Kind::add, {a, b}); }
Expression operator-(const Expression& a, const Expression& b) { return a == b ? 0 : a + -b; }
Expression operator-(const Expression& a) { return -1 * a; }
Expression operator*(const Expression& a, const Expression& b) { return Expression::make(Kind::multiply, {a, b}); }
Expression operator/(const Expression& a, const Expression& b) { return Expression::make(Kind::divide, {a, b}); }
Expression pow(const Expression& base, const Expression& exponent) {
  return Expression::make(Kind::power, {base, exponent});
}
Expression function(const std::string& name, const Expression& argument) {
  return Expression::make(Kind::function, {argument}, name);
}

Expressions find_parts(const Expression& formula, const std::function<bool(const Expression&)>& wanted) {
  Expressions found;
  collect(formula, wanted, found);
  return found;
}

bool holds(const Expression& formula, const Expressions& parts) {
  return !find_parts(formula, [&](const Expression& part) { return std::ranges::count(parts, part) > 0; }).empty();
}

bool has_kind(const Expression& formula, std::initializer_list<Kind> kinds) {
  return !find_parts(formula, [&](const Expression& part) {
            return std::ranges::count(kinds, part.kind()) > 0;
          }).empty();
}

Expression substitute(const Expression& formula,
                      const std::function<std::optional<Expression>(const Expression&)>& replacement) {
  if (const auto replaced = replacement(formula)) return *replaced;
  if (formula.operands().empty()) return formula;
  Expressions operands;
  for (const Expression& operand : formula.operands()) operands.push_back(substitute(operand, replacement));
  return Expression::make(formula.kind(), operands, formula.name(), formula.axes());
}

Expression without(const Expression& formula, const Expressions& parts) {
  return substitute(formula, [&](const Expression& part) {
    return std::ranges::count(parts, part) > 0 ? std::optional<Expression>(0) : std::nullopt;
  });
}

}  // namespace backsolve::equation
