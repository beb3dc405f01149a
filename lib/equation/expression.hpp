#pragma once

#include <backsolve/core/text.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace backsolve::equation {

enum class Kind : std::uint8_t {
  number,
  imaginary_unit,
  coordinate,
  coefficient,
  field,  ///< With a letter in `axes` for each derivative, sorted. Measured inputs are fields too.
  add,
  multiply,
  divide,
  power,
  function,    ///< One of `functions.hpp`.
  call,        ///< An unknown function. Each letter in `axes` is a derivative by an argument, 'a' for the first.
  fractional,  ///< Of (operand, order): `D` along `axes`, or `fraclap`.
};

/// An immutable formula. Building one folds constants and drops zeros and ones, so a derivative that vanishes is the
/// number 0.
class Expression {
 public:
  Expression(double value = 0);  // NOLINT(google-explicit-constructor): lets formulas read as formulas

  static Expression leaf(Kind kind, const std::string& name, std::string axes = "");
  static Expression make(Kind kind, const std::vector<Expression>& operands, const std::string& name = "",
                         std::string axes = "");

  [[nodiscard]] Kind kind() const;
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const std::string& axes() const;
  [[nodiscard]] const std::vector<Expression>& operands() const;
  /// The formula in full brackets. Equal texts are equal formulas.
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::optional<double> number() const;

  bool operator==(const Expression& other) const { return text() == other.text(); }

 private:
  struct Node;
  explicit Expression(Node node);
  std::shared_ptr<const Node> node_;
};

using Expressions = std::vector<Expression>;

Expression operator+(const Expression& a, const Expression& b);
Expression operator-(const Expression& a, const Expression& b);
Expression operator-(const Expression& a);
Expression operator*(const Expression& a, const Expression& b);
Expression operator/(const Expression& a, const Expression& b);
Expression pow(const Expression& base, const Expression& exponent);
Expression function(const std::string& name, const Expression& argument);

/// The distinct parts that satisfy `wanted`, in order of appearance, without looking inside them.
Expressions find_parts(const Expression& formula, const std::function<bool(const Expression&)>& wanted);
bool holds(const Expression& formula, const Expressions& parts);
bool has_kind(const Expression& formula, std::initializer_list<Kind> kinds);

/// The formula with each part for which `replacement` gives something replaced.
Expression substitute(const Expression& formula,
                      const std::function<std::optional<Expression>(const Expression&)>& replacement);
/// The formula with these parts set to zero.
Expression without(const Expression& formula, const Expressions& parts);

}  // namespace backsolve::equation
