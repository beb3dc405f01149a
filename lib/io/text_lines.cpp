#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/text.hpp>
#include <backsolve/io/encoding.hpp>
#include <backsolve/io/text_lines.hpp>

#include <algorithm>

namespace backsolve::io {
namespace {

constexpr std::size_t fetch_bytes = std::size_t{1} << 20U;
constexpr std::size_t longest_line = std::size_t{16} << 20U;

/// The position of the quote that closes the one at the start of `text`.
std::size_t closing_quote(std::string_view text) {
  std::size_t at = text.find('"', 1);
  while (at != std::string_view::npos && text.substr(at + 1).starts_with('"')) at = text.find('"', at + 2);
  return at;
}

}  // namespace

std::optional<std::string_view> LineReader::next() {
  std::size_t end = buffer_.find(ending_, start_);
  while (end == std::string::npos) {
    const std::string more = file_->read(offset_, fetch_bytes);
    if (more.empty()) break;
    if (offset_ == 0 && more.find('\n') == std::string::npos) ending_ = '\r';
    buffer_.erase(0, std::exchange(start_, 0));
    if (buffer_.size() > longest_line) fail("the line at byte {} is longer than 16 MB", offset_ - buffer_.size());
    buffer_ += offset_ == 0 ? without_byte_order_mark(more) : more;
    offset_ += more.size();
    end = buffer_.find_first_of(ending_);
  }
  if (start_ >= buffer_.size()) return std::nullopt;
  end = std::min(end, buffer_.size());
  const std::string_view line = std::string_view(buffer_).substr(start_, end - start_);
  start_ = end + 1;
  ++number_;
  return line;
}

std::optional<std::string_view> LineReader::next_block() {
  const auto first = next();
  if (!first) return first;
  const auto begin = static_cast<std::size_t>(first->data() - buffer_.data());
  start_ = std::max(start_, buffer_.rfind(ending_) + 1);
  return std::string_view(buffer_).substr(begin, start_ - begin);
}

void split_cells(std::string_view line, char separator, Cells& cells) {
  cells.clear();
  const bool blanks = separator == ' ';
  if (blanks) line = trim(line);
  const auto separates = [=](char c) { return c == separator || (blanks && c == '\t'); };
  for (;;) {
    while (!line.empty() && (line[0] == ' ' || (blanks && line[0] == '\t'))) line.remove_prefix(1);
    const std::size_t quote = line.starts_with('"') ? closing_quote(line) : std::string_view::npos;
    std::size_t end = quote == std::string_view::npos ? 0 : quote;
    while (end < line.size() && !separates(line[end])) ++end;
    const std::string_view cell = trim(line.substr(0, end));
    cells.push_back(quote != std::string_view::npos && quote + 1 == cell.size() ? trim(cell.substr(1, quote - 1))
                                                                                : cell);
    if (end == line.size()) return;
    line.remove_prefix(end + 1);
  }
}

std::string cell_text(std::string_view cell) {
  if (cell.starts_with('\'') && cell.find_first_of("=+-@") == 1) cell.remove_prefix(1);
  std::string text = is_utf8(cell) ? std::string(cell) : to_utf8(cell, "WINDOWS-1252");
  for (std::size_t at = 0; (at = text.find("\"\"", at)) != std::string::npos; ++at) text.erase(at, 1);
  return text;
}

bool is_comment(std::string_view line) {
  line = trim(line);
  if (!line.starts_with('#')) return line.starts_with('%');
  // A row may begin with a spreadsheet's error value.
  const std::string_view first = line.substr(0, line.find_first_of(",;|\t "));
  return std::ranges::any_of(first, [](char c) { return c >= 'a' && c <= 'z'; }) || !is_missing(first);
}

bool is_missing(std::string_view cell) {
  static const Names marks{"na", "n/a", "#n/a", "#nv", "#n/d", "#n/b", "null", "none", "-", "--"};
  const bool is_spreadsheet_error =
      cell.size() > 3 && cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?'));
  return cell.empty() || is_spreadsheet_error || (cell.size() <= 4 && contains(marks, lower_case(cell)));
}

std::optional<double> try_comma_number(std::string_view cell) {
  const std::size_t comma = cell.find(',');
  const auto digit_at = [&](std::size_t at) { return at < cell.size() && cell[at] >= '0' && cell[at] <= '9'; };
  if (comma == std::string_view::npos || !digit_at(comma - 1) || !digit_at(comma + 1)) return std::nullopt;
  std::string pointed(cell);
  pointed[comma] = '.';
  return try_number(pointed);
}

}  // namespace backsolve::io
