#include <backsolve/core/error.hpp>
#include <backsolve/core/text.hpp>

#include <algorithm>
#include <clocale>
#include <cstdlib>

namespace backsolve {

std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

Names split(std::string_view text, char separator) {
  Names pieces;
  for (;;) {
    const std::size_t end = text.find(separator);
    pieces.emplace_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

Names split_lines(std::string_view text) {
  return split(text, text.find('\n') == std::string_view::npos ? '\r' : '\n');
}

std::vector<std::pair<std::string, std::string>> split_assignments(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string_view piece : split(text, ',')) {
    const std::size_t equals = std::min(piece.find('='), piece.size());
    const std::string key(trim(piece.substr(0, equals)));
    if (key.empty()) fail("'{}' has an entry without a name", printable(text));
    if (std::ranges::any_of(pairs, [&](const auto& pair) { return pair.first == key; })) {
      fail("'{}' is given twice", printable(key));
    }
    pairs.emplace_back(key, trim(piece.substr(std::min(equals + 1, piece.size()))));
  }
  return pairs;
}

std::string join(const Names& names, std::string_view separator) {
  std::string joined;
  for (const std::string& name : names) {
    if (&name != names.data()) joined += separator;
    joined += name;
  }
  return joined;
}

std::string listing(const Names& names) {
  constexpr std::size_t most = 12;
  Names shown;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i) shown.push_back(printable(names[i]));
  return join(shown) + (names.size() > most ? fmt::format(" and {} more", names.size() - most) : "");
}

std::size_t index_of(const Names& names, std::string_view name) {
  return static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
}

std::size_t index_ignoring_case(const Names& names, std::string_view name) {
  if (contains(names, name)) return index_of(names, name);
  return static_cast<std::size_t>(std::ranges::find(names, lower_case(name), lower_case) - names.begin());
}

bool contains(const Names& names, std::string_view name) { return index_of(names, name) < names.size(); }

std::size_t choice_index(std::string_view text, const Names& words) {
  const std::size_t index = index_of(words, lower_case(text));
  if (index == words.size()) fail("'{}' is not one of: {}", printable(text), join(words));
  return index;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string printable(std::string_view text, std::size_t longest) {
  const bool valid = is_utf8(text);
  std::string shown;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool continues_character = valid && (byte & 0xC0U) == 0x80U;
    if (shown.size() >= longest && !continues_character) return shown + "...";
    const bool escape = byte < 0x20 || byte == 0x7F || (byte > 0x7F && !valid);
    shown += escape ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return shown;
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

bool is_utf8(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; })) return true;
  static locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t previous = uselocale(utf8);
  const bool valid = std::mbstowcs(nullptr, std::string(text).c_str(), 0) != static_cast<std::size_t>(-1);
  uselocale(previous);
  return valid;
}

}  // namespace backsolve
