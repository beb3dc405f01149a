#pragma once

#include <backsolve/core/text.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace backsolve::equation {

/// Problem text, and where it came from: a file's name, or empty for the command line.
struct Source {
  std::string name;
  std::string text;
};

/// All of them as one text, to store with a result.
std::string joined_text(const std::vector<Source>& sources);

enum class TokenKind : std::uint8_t { name, number, sign, end };

struct Token {
  TokenKind kind = TokenKind::end;
  std::string text;
  std::size_t column = 0;  ///< In bytes.
  double value = 0;

  [[nodiscard]] bool is(std::string_view word) const { return kind != TokenKind::number && text == word; }
};

/// The tokens between semicolons or line ends, closed by one of kind `end`.
struct Statement {
  std::string file;
  std::size_t line_number = 0;
  std::string line;
  std::vector<Token> tokens;

  /// Fails with the line, and a caret under the token.
  [[noreturn]] void fail_at(const Token& token, const std::string& message) const;
  [[nodiscard]] std::string text() const;
};

std::vector<Statement> read_statements(const std::vector<Source>& sources);

/// A position in a statement.
class Cursor {
 public:
  explicit Cursor(const Statement& statement, std::size_t position = 0) : statement_(&statement), position_(position) {}

  [[nodiscard]] const Token& peek() const;
  [[nodiscard]] const Token& previous() const { return statement_->tokens[position_ - 1]; }
  const Token& take();
  /// Takes the token if it is this word or sign.
  bool accept(std::string_view word);
  void expect(std::string_view word);
  const Token& expect_name(const std::string& what);
  void expect_end() const;

  [[noreturn]] void fail_at(const Token& token, const std::string& message) const {
    statement_->fail_at(token, message);
  }
  /// "expected WHAT" at the next token.
  [[noreturn]] void fail_expecting(const std::string& what) const;

 private:
  const Statement* statement_;
  std::size_t position_;
};

}  // namespace backsolve::equation
