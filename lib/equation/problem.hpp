#pragma once

#include <backsolve/core/number.hpp>
#include <backsolve/equation/expression.hpp>
#include <backsolve/equation/tokens.hpp>

#include <map>

namespace backsolve::equation {

struct Equation {
  Expression residual;  ///< The left side minus the right.
  std::string text;
};

struct Condition : Equation {
  std::map<char, double> place;  ///< Fixed coordinates.
  bool on_boundary = false;      ///< The whole boundary in space.
  bool on_edge = false;          ///< Of that, only the edges of the regions.
};

struct CoordinateRange : Interval {
  bool periodic = false;
};

struct Unknown {
  std::string name;
  Interval bounds;
  std::optional<double> guess;
};

/// A parsed problem; see backsolve-equations(5). Each tool takes what it needs.
struct Problem {
  std::vector<Equation> equations;
  std::vector<Condition> conditions;
  std::map<char, CoordinateRange> ranges;
  Expressions regions;            ///< Each is negative inside.
  std::vector<Unknown> unknowns;  ///< The declared ones, then the others as they appear.
  std::map<std::string, Names> unknown_functions;
  Names fields;  ///< Without the measured inputs.
  Names declared_fields;
  Names complex_fields;
  Names inputs;
};

struct ParseOptions {
  Names columns;            ///< Of the data: such a name is a field.
  bool estimating = false;  ///< Whether a free name is an unknown coefficient, or a mistake.
};

/// Fails at the first mistake, with its line and a caret.
Problem parse_problem(const std::vector<Source>& sources, const ParseOptions& options = {});

}  // namespace backsolve::equation
