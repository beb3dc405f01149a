#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/equation/tokens.hpp>

#include <algorithm>
#include <array>
#include <charconv>

namespace backsolve::equation {
namespace {

/// Spellings that stand for a token, those that word processors make among them. Longer ones come first.
constexpr std::array<std::pair<std::string_view, std::string_view>, 10> spellings{{{"**", "^"},
                                                                                   {"<=", "<"},
                                                                                   {">=", ">"},
                                                                                   {"==", "="},
                                                                                   {"\u2212", "-"},
                                                                                   {"\u2013", "-"},
                                                                                   {"\u00B7", "*"},
                                                                                   {"\u00D7", "*"},
                                                                                   {"\u03C0", "pi"},
                                                                                   {"\u00A0", ""}}};

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The bytes of the letter at the start of `text`: 1 for Latin, 2 for Greek, else 0.
std::size_t letter_length(std::string_view text) {
  if (text.size() > 1 && (text[0] == '\xCE' || text[0] == '\xCF')) return 2;
  return !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0 ? 1 : 0;
}

/// The token at the start of `rest` and its length. Blanks give a token without text.
std::pair<Token, std::size_t> scan(const Statement& statement, std::string_view rest) {
  Token token{TokenKind::sign, "", statement.line.size() - rest.size()};
  for (const auto& [spelling, meaning] : spellings) {
    if (rest.starts_with(spelling))
      return {{meaning == "pi" ? TokenKind::name : TokenKind::sign, std::string(meaning), token.column},
              spelling.size()};
  }
  if (trim(rest.substr(0, 1)).empty()) return {token, 1};
  std::size_t length = letter_length(rest);
  if (length > 0) {
    token.kind = TokenKind::name;
    while (length < rest.size()) {
      const std::size_t more = is_digit(rest[length]) || rest[length] == '_' ? 1 : letter_length(rest.substr(length));
      if (more == 0) break;
      length += more;
    }
  } else if (is_digit(rest[0]) || (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1]))) {
    token.kind = TokenKind::number;
    const auto [end, error] = std::from_chars(std::to_address(rest.begin()), std::to_address(rest.end()), token.value);
    if (error != std::errc()) statement.fail_at(token, "this number is out of range");
    length = static_cast<std::size_t>(end - rest.data());
    if (const std::string_view exponent = "e\u2212"; lower_case(rest.substr(length, exponent.size())) == exponent) {
      const std::size_t whole = std::min(rest.find_first_not_of("0123456789", length + exponent.size()), rest.size());
      if (const auto value = try_number(rest.substr(0, whole)))
        std::tie(token.value, length) = std::pair(*value, whole);
    }
  } else if (std::string_view("+-*/^=<>()[],;").find(rest[0]) != std::string_view::npos) {
    length = 1;
  } else {
    statement.fail_at(
        token, rest[0] == '\'' ? "write a derivative as u_t or u_x" : "this character is not part of the language");
  }
  token.text = rest.substr(0, length);
  return {token, length};
}

void read_line(Statement statement, std::vector<Statement>& statements) {
  const auto close = [&](std::size_t column) {
    if (statement.tokens.empty()) return;
    statement.tokens.push_back({TokenKind::end, "", column});
    statements.push_back(statement);
    statement.tokens.clear();
  };
  for (std::string_view rest = statement.line; !rest.empty();) {
    const auto [token, length] = scan(statement, rest);
    rest.remove_prefix(length);
    if (token.is(";")) {
      close(token.column);
    } else if (!token.text.empty()) {
      statement.tokens.push_back(token);
    }
  }
  close(statement.line.size());
}

}  // namespace

void Statement::fail_at(const Token& token, const std::string& message) const {
  std::string shown = line;
  std::ranges::replace_if(shown, [](unsigned char c) { return c < 0x20; }, ' ');
  const std::size_t skipped = token.column > 160 ? token.column - 80 : 0;
  shown = shown.substr(skipped, 200);
  const auto characters = std::ranges::count_if(shown.substr(0, token.column - skipped),
                                                [](unsigned char c) { return (c & 0xC0U) != 0x80U; });
  const std::string place = file.empty() ? "-e" : fmt::format("{}, line {}", file, line_number);
  throw Error(file.empty() ? ExitStatus::bad_usage : ExitStatus::bad_input,
              fmt::format("{}: {}\n    {}\n    {:>{}}", place, message, shown, '^', characters + 1), true);
}

std::string Statement::text() const {
  return std::string(trim(line.substr(tokens.front().column, tokens.back().column - tokens.front().column)));
}

std::string joined_text(const std::vector<Source>& sources) {
  Names texts;
  for (const Source& source : sources) texts.emplace_back(without_byte_order_mark(source.text));
  return join(texts, "\n");
}

std::vector<Statement> read_statements(const std::vector<Source>& sources) {
  std::vector<Statement> statements;
  for (const Source& source : sources) {
    std::size_t number = 0;
    for (const std::string& line : split_lines(source.text)) {
      read_line({source.name, ++number, std::string(trim(line.substr(0, line.find('#')))), {}}, statements);
    }
  }
  return statements;
}

const Token& Cursor::peek() const { return statement_->tokens[std::min(position_, statement_->tokens.size() - 1)]; }

const Token& Cursor::take() {
  const Token& token = peek();
  ++position_;
  return token;
}

bool Cursor::accept(std::string_view word) {
  if (!peek().is(word)) return false;
  ++position_;
  return true;
}

void Cursor::expect(std::string_view word) {
  if (!accept(word)) fail_expecting(fmt::format("'{}'", word));
}

const Token& Cursor::expect_name(const std::string& what) {
  if (peek().kind != TokenKind::name) fail_expecting(what);
  return take();
}

void Cursor::expect_end() const {
  if (peek().kind != TokenKind::end) fail_expecting("the end of the statement");
}

void Cursor::fail_expecting(const std::string& what) const {
  fail_at(peek(), "expected " + what + (peek().kind == TokenKind::end ? "" : ", not '" + peek().text + "'"));
}

}  // namespace backsolve::equation
