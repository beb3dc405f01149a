#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace backsolve {

using Names = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// The trimmed pieces between separators, empty ones included.
Names split(std::string_view text, char separator);

/// The trimmed lines, whatever ends them.
Names split_lines(std::string_view text);

/// `a=1,b` gives (a, 1) and (b, ""). A repeated or empty key is an error.
std::vector<std::pair<std::string, std::string>> split_assignments(std::string_view text);

std::string join(const Names& names, std::string_view separator = ", ");

/// Like `join`, but a long list ends in "and 37 more".
std::string listing(const Names& names);

bool contains(const Names& names, std::string_view name);

/// The position of `name`, or `names.size()`.
std::size_t index_of(const Names& names, std::string_view name);

/// The same for an exact match, or else the first that differs in letter case alone.
std::size_t index_ignoring_case(const Names& names, std::string_view name);

/// The position of `text` among `words`, in any letter case, as the enumeration whose values they name.
std::size_t choice_index(std::string_view text, const Names& words);
template <class Enum>
Enum parse_choice(std::string_view text, const Names& words) {
  return static_cast<Enum>(choice_index(text, words));
}

template <class Enum>
const std::string& choice_name(Enum value, const Names& words) {
  return words.at(static_cast<std::size_t>(value));
}

/// "1 frame", "2 frames".
std::string counted(std::size_t count, std::string_view noun);

/// Text from a file made fit for a message: control characters are escaped and the length is bounded.
std::string printable(std::string_view text, std::size_t longest = 60);

std::string_view without_byte_order_mark(std::string_view text);
bool is_utf8(std::string_view text);

}  // namespace backsolve
