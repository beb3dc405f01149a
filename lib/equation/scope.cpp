#include <backsolve/equation/functions.hpp>
#include <backsolve/equation/scope.hpp>

#include <algorithm>

namespace backsolve::equation {
namespace {

/// `(a, b)`, if it follows.
Names parameter_list(Cursor& cursor) {
  Names names;
  if (!cursor.accept("(")) return names;
  for (bool more = true; more; more = cursor.accept(","))
    names.push_back(cursor.expect_name("the name of an argument").text);
  cursor.expect(")");
  return names;
}

/// Moves past the next comma outside brackets; false if there is none.
bool skip_to_next_item(Cursor& cursor) {
  for (int depth = 0; cursor.peek().kind != TokenKind::end;) {
    const Token& token = cursor.take();
    depth += int{token.is("(") || token.is("[")} - int{token.is(")") || token.is("]")};
    if (depth == 0 && token.is(",")) return true;
  }
  return false;
}

}  // namespace

std::string statement_keyword(const Statement& statement) {
  const Token& first = statement.tokens[0];
  const Token& second = statement.tokens[1];
  if (second.is("in")) return "range";
  if (first.is("inside") && !second.is("=")) return first.text;
  const bool declares = contains({"let", "unknown", "field", "complex", "input"}, first.text);
  return declares && second.kind != TokenKind::sign ? first.text : "";
}

Scope::Scope(const std::vector<Statement>& statements, const Names& columns) : coordinates("txyz") {
  for (const Statement& statement : statements) declare(statement);
  // In `x_t = s*(y - x)`, x is a field: a letter that has a derivative in time and no range is no coordinate.
  for (const Statement& statement : statements) {
    for (const Token& token : statement.tokens) {
      const bool moves = token.text.find_first_of("xyz") == 0 && token.text.substr(1).starts_with("_t");
      if (moves && split_derivative(token.text).first.size() == 1 && !contains(claimed_, token.text.substr(0, 1)))
        std::erase(coordinates, token.text[0]);
    }
  }
  // A name that is a column but for its letter case is that column, unless the problem also has the column's own name.
  Names names;
  for (const Statement& statement : statements) {
    for (const Token& token : statement.tokens) {
      if (token.kind == TokenKind::name) names.push_back(split_derivative(token.text).first);
    }
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  Names measured = columns;
  for (const std::string& column : columns) {
    const std::size_t match = index_ignoring_case(names, column);
    if (match < names.size() && !contains({"t", "x", "y", "z"}, lower_case(column))) measured.push_back(names[match]);
  }
  for (const Statement& statement : statements) find_fields(statement, measured);
}

void Scope::claim(const Cursor& cursor, const Token& name) {
  if (contains(claimed_, name.text)) cursor.fail_at(name, "'" + name.text + "' is declared twice");
  if (name.is("pi") || name.is("t") || find_function(name.text) != nullptr)
    cursor.fail_at(name, "'" + name.text + "' has a meaning already");
  claimed_.push_back(name.text);
  if (name.text.size() == 1) std::erase(coordinates, name.text[0]);
}

void Scope::declare(const Statement& statement) {
  const std::string keyword = statement_keyword(statement);
  if (keyword.empty() || keyword == "inside") return;
  if (keyword == "range") {
    const Token& name = statement.tokens[0];
    if (name.kind != TokenKind::name || name.text.size() != 1) {
      statement.fail_at(
          name, "a coordinate is a single letter; to bound a coefficient, write 'unknown " + name.text + " in [...]'");
    }
    if (contains(claimed_, name.text)) statement.fail_at(name, "'" + name.text + "' is declared twice");
    claimed_.push_back(name.text);
    if (!is_coordinate(name.text)) coordinates += name.text;
    return;
  }
  Cursor cursor(statement, 1);
  for (bool more = true; more; more = keyword == "unknown" ? skip_to_next_item(cursor) : cursor.accept(",")) {
    const Token& name = cursor.expect_name("a name");
    claim(cursor, name);
    if (keyword == "let") {
      Names parameters = parameter_list(cursor);
      cursor.expect("=");
      abbreviations.try_emplace(name.text, Abbreviation{std::move(parameters), cursor});
      return;
    }
    if (keyword == "unknown" && cursor.peek().is("(")) {
      functions[name.text] = parameter_list(cursor);
    } else if (keyword != "unknown") {
      fields.push_back(name.text);
      (keyword == "input" ? inputs : declared_fields).push_back(name.text);
    }
    if (keyword == "complex") complex_fields.push_back(name.text);
  }
  cursor.expect_end();
}

void Scope::find_fields(const Statement& statement, const Names& columns) {
  const std::vector<Token>& tokens = statement.tokens;
  const Names arguments = statement_keyword(statement) == "let" ? abbreviations.at(tokens[1].text).parameters : Names();
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].kind != TokenKind::name || tokens[i + 1].is("(")) continue;
    const auto [base, axes] = split_derivative(tokens[i].text);
    const bool is_operand = i >= 2 && (tokens[i - 2].is("D") || tokens[i - 2].is("fraclap")) && tokens[i - 1].is("(") &&
                            tokens[i + 1].is(",");
    const bool is_free = !contains(claimed_, base) && !is_coordinate(base) && !contains(fields, base) &&
                         !contains(arguments, base) && base != "pi";
    if (is_free && (!axes.empty() || is_operand || contains(columns, base))) fields.push_back(base);
  }
}

bool Scope::is_coordinate(const std::string& name) const {
  return name.size() == 1 && coordinates.find(name[0]) != std::string::npos;
}

std::pair<std::string, std::string> Scope::split_derivative(const std::string& name) const {
  std::string base = name;
  std::string axes;
  for (std::size_t underscore = base.rfind('_');
       underscore != std::string::npos && underscore + 1 < base.size() &&
       base.find_first_not_of(coordinates, underscore + 1) == std::string::npos && !contains(claimed_, base);
       underscore = base.rfind('_')) {
    axes.append(base.rbegin(), base.rend() - static_cast<std::ptrdiff_t>(underscore) - 1);
    base.erase(underscore);
  }
  return {base, {axes.rbegin(), axes.rend()}};
}

}  // namespace backsolve::equation
