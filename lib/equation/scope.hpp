#pragma once

#include <backsolve/equation/expression.hpp>
#include <backsolve/equation/tokens.hpp>

#include <map>

namespace backsolve::equation {

/// What each name of a problem means. Statements may come in any order, so this is settled from all of them before any
/// formula is parsed.
struct Scope {
  /// `columns` are those of the data, if there are any.
  Scope(const std::vector<Statement>& statements, const Names& columns);

  struct Abbreviation {
    Names parameters;
    Cursor body;
  };

  std::string coordinates;
  std::map<std::string, Abbreviation> abbreviations;
  std::map<std::string, Names> functions;  ///< The unknown ones, with their arguments.
  Names fields;                            ///< Those that are used, measured inputs among them.
  Names declared_fields;
  Names complex_fields;
  Names inputs;

  [[nodiscard]] bool is_coordinate(const std::string& name) const;
  /// (u, xxt) for `u_xxt`; the name itself and nothing for any other.
  [[nodiscard]] std::pair<std::string, std::string> split_derivative(const std::string& name) const;

 private:
  void declare(const Statement& statement);
  void claim(const Cursor& cursor, const Token& name);
  void find_fields(const Statement& statement, const Names& columns);
  Names claimed_;
};

/// The word that opens a declaration (`let`, `unknown`, `field`, `complex`, `input`, `inside`), "range" for `x in
/// ...`, or nothing for an equation or a condition.
std::string statement_keyword(const Statement& statement);

}  // namespace backsolve::equation
