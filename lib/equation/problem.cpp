#include <backsolve/core/error.hpp>
#include <backsolve/equation/formula_parser.hpp>
#include <backsolve/equation/problem.hpp>

#include <algorithm>

namespace backsolve::equation {
namespace {

class ProblemParser {
 public:
  ProblemParser(const std::vector<Statement>& statements, const ParseOptions& options)
      : scope_(statements, options.columns), formulas_(scope_, options.estimating) {
    for (const Statement& statement : statements) parse(statement);
  }

  Problem finish() {
    if (problem_.equations.empty()) fail_usage("there is no equation; give one with -e 'u_t = ...' or -f FILE");
    for (const Equation& equation : problem_.equations) add_free_names(equation.residual);
    for (const Equation& condition : problem_.conditions) add_free_names(condition.residual);
    if (problem_.regions.empty() && std::ranges::any_of(problem_.conditions, &Condition::on_edge))
      fail_usage(
          "'at edge' is the edge of an 'inside' region, and there is none; the faces of the ranges are 'at boundary'");
    problem_.unknown_functions = scope_.functions;
    problem_.fields = scope_.fields;
    std::erase_if(problem_.fields, [&](const std::string& name) { return contains(scope_.inputs, name); });
    problem_.declared_fields = scope_.declared_fields;
    problem_.complex_fields = scope_.complex_fields;
    problem_.inputs = scope_.inputs;
    return problem_;
  }

 private:
  void parse(const Statement& statement) {
    const std::string keyword = statement_keyword(statement);
    Cursor cursor(statement, keyword.empty() || keyword == "range" ? 0 : 1);
    if (keyword.empty()) {
      equation(cursor, statement.text());
    } else if (keyword == "range") {
      const char name = cursor.take().text[0];
      cursor.expect("in");
      const Interval ends = interval(cursor);
      problem_.ranges[name] = {ends, cursor.accept("periodic")};
    } else if (keyword == "inside") {
      region(cursor);
    } else if (keyword == "unknown") {
      for (bool more = true; more; more = cursor.accept(",")) unknown(cursor);
    } else {
      if (keyword == "let") formulas_.check_abbreviation(cursor.peek().text);
      return;  // the scope has read the rest
    }
    cursor.expect_end();
  }

  void equation(Cursor& cursor, const std::string& text) {
    const Token& start = cursor.peek();
    const Expression left = formulas_.formula(cursor);
    if (!cursor.accept("=")) cursor.fail_expecting("'=' or an operator");
    Condition condition{{left - formulas_.formula(cursor), text}, {}};
    if (!has_kind(condition.residual, {Kind::field})) {
      cursor.fail_at(start, "this holds no field; a constant is given with 'let', as in 'let nu = 0.1'");
    }
    if (!cursor.accept("at")) {
      problem_.equations.push_back({condition.residual, text});
      return;
    }
    for (bool more = true; more; more = cursor.accept(",")) {
      if (cursor.peek().is("boundary") || cursor.peek().is("edge")) {
        condition.on_boundary = true;
        condition.on_edge = cursor.take().is("edge");
        continue;
      }
      if (!scope_.is_coordinate(cursor.peek().text)) cursor.fail_expecting("a coordinate or 'boundary'");
      const Token& axis = cursor.take();
      cursor.expect("=");
      if (!condition.place.try_emplace(axis.text[0], formulas_.constant(cursor)).second) {
        cursor.fail_at(axis, "a condition has one place; write another condition for the other");
      }
    }
    problem_.conditions.push_back(condition);
  }

  Interval interval(Cursor& cursor) {
    cursor.expect("[");
    const double low = formulas_.constant(cursor);
    cursor.expect(",");
    const Token& end = cursor.peek();
    const double high = formulas_.constant(cursor);
    if (high <= low) cursor.fail_at(end, "the range must end above its start");
    cursor.expect("]");
    return {low, high};
  }

  void region(Cursor& cursor) {
    Expression left = formulas_.formula(cursor);
    if (!cursor.peek().is("<") && !cursor.peek().is(">")) cursor.fail_expecting("'<' or '>'");
    while (cursor.peek().is("<") || cursor.peek().is(">")) {
      const Token& sign = cursor.take();
      const Expression right = formulas_.formula(cursor);
      problem_.regions.push_back(sign.is("<") ? left - right : right - left);
      if (has_kind(problem_.regions.back(), {Kind::field, Kind::coefficient, Kind::call})) {
        cursor.fail_at(sign, "a region depends on coordinates and constants only");
      }
      left = right;
    }
  }

  void unknown(Cursor& cursor) {
    const Token& name = cursor.expect_name("a name");
    if (scope_.functions.contains(name.text)) {
      while (!cursor.take().is(")")) {
      }
      return;
    }
    Unknown unknown{name.text, {}, {}};
    for (;;) {
      if (cursor.accept(">")) {
        unknown.bounds.low = formulas_.constant(cursor);
      } else if (cursor.accept("<")) {
        unknown.bounds.high = formulas_.constant(cursor);
      } else if (cursor.accept("in")) {
        unknown.bounds = interval(cursor);
      } else if (cursor.accept("=")) {
        unknown.guess = formulas_.constant(cursor);
      } else {
        break;
      }
    }
    const auto [low, high] = unknown.bounds;
    if (low >= high || unknown.guess.value_or(low) < low || unknown.guess.value_or(high) > high) {
      cursor.fail_at(name, "the bounds and the guess contradict each other");
    }
    problem_.unknowns.push_back(unknown);
  }

  void add_free_names(const Expression& formula) {
    for (const Expression& part :
         find_parts(formula, [](const Expression& each) { return each.kind() == Kind::coefficient; })) {
      if (std::ranges::count(problem_.unknowns, part.name(), &Unknown::name) == 0)
        problem_.unknowns.push_back({part.name(), {}, {}});
    }
  }

  Scope scope_;
  FormulaParser formulas_;
  Problem problem_;
};

}  // namespace

Problem parse_problem(const std::vector<Source>& sources, const ParseOptions& options) {
  const std::vector<Statement> statements = read_statements(sources);
  return ProblemParser(statements, options).finish();
}

}  // namespace backsolve::equation
