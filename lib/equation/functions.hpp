#pragma once

#include <backsolve/equation/expression.hpp>

#include <cmath>
#include <string_view>

namespace backsolve::equation {

struct Function {
  std::string_view name;
  double (*evaluate)(double);
  Expression (*slope)(const Expression&);
};

/// Null if the language has no such function of one argument.
const Function* find_function(std::string_view name);

/// For the kinds add, multiply, divide and power.
[[gnu::always_inline]] inline double evaluate_operation(Kind kind, double a, double b) {
  if (kind == Kind::add) return a + b;
  if (kind == Kind::multiply) return a * b;
  return kind == Kind::divide ? a / b : std::pow(a, b);
}

}  // namespace backsolve::equation
