#pragma once

#include <backsolve/io/file.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace backsolve::io {

/// The lines of a text file, whatever ends them, without a byte-order mark.
class LineReader {
 public:
  explicit LineReader(const File& file) : file_(&file) {}

  /// Valid until the next call; nothing at the end of the file.
  std::optional<std::string_view> next();
  /// In the same way as many whole lines as are at hand, with their endings. They are not counted.
  std::optional<std::string_view> next_block();
  [[nodiscard]] char ending() const { return ending_; }
  /// Of the last line returned, from 1.
  [[nodiscard]] std::size_t number() const { return number_; }

 private:
  const File* file_;
  std::string buffer_;
  std::size_t start_ = 0;   // of the next line in the buffer
  std::size_t offset_ = 0;  // of the next byte to fetch from the file
  std::size_t number_ = 0;
  char ending_ = '\n';
};

using Cells = std::vector<std::string_view>;

/// Cuts a line into trimmed cells, without the quotes around them. The separator ' ' stands for any run of blanks.
void split_cells(std::string_view line, char separator, Cells& cells);

/// A cell's text in UTF-8: doubled quotes become single, and the apostrophe that keeps a spreadsheet from running it
/// goes.
std::string cell_text(std::string_view cell);

bool is_comment(std::string_view line);

/// Empty, `NA`, `#DIV/0!` and their like.
bool is_missing(std::string_view cell);

/// A number with a decimal comma between digits.
std::optional<double> try_comma_number(std::string_view cell);

}  // namespace backsolve::io
