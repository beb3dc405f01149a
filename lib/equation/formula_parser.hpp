#pragma once

#include <backsolve/equation/scope.hpp>

namespace backsolve::equation {

/// Parses formulas by recursive descent, writing out abbreviations and `D(...)` as it goes.
class FormulaParser {
 public:
  /// Unless `estimating`, a name that the scope does not know is an error.
  FormulaParser(const Scope& scope, bool estimating) : scope_(scope), estimating_(estimating) {}

  Expression formula(Cursor& cursor);
  /// A formula that comes to a finite number.
  double constant(Cursor& cursor);
  /// The body of `let name`, so that a mistake in it shows even if nothing uses it.
  void check_abbreviation(const std::string& name);

 private:
  Expression product(Cursor& cursor);
  Expression signed_power(Cursor& cursor);
  Expression primary(Cursor& cursor);
  Expression named(Cursor& cursor, const Token& name);
  Expression called(Cursor& cursor, const Token& name);
  Expression derivative(Cursor& cursor);
  Expression expanded(const Cursor& cursor, const Token& name, const std::string& base, const Expressions& arguments);

  const Scope& scope_;
  bool estimating_;
  std::map<std::string, Expression> arguments_;  // of the abbreviation being written out
  Names open_;                                   // the abbreviations being written out
  std::size_t depth_ = 0;
  std::size_t effort_ = 0;
};

}  // namespace backsolve::equation
