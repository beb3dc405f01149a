#pragma once

#include <backsolve/core/text.hpp>
#include <backsolve/io/file.hpp>

#include <string>
#include <vector>

namespace backsolve::io {

/// How a text table was saved, as its first lines show.
struct TextLayout {
  struct Column {
    std::string name;
    std::string units;
    bool is_text = false;
  };

  char separator = ',';
  bool decimal_comma = false;
  std::size_t first_line = 0;  ///< Of the data, from 1. Titles and the header lie above it.
  std::vector<Column> columns;
  std::size_t stated_rows = 0;  ///< From a first line of `width,height`, else 0.
  /// As FLIR Tools writes pictures: each line has a first cell, which is "Frame 1" and so on where a frame begins, and
  /// else empty. It is none of the columns.
  bool marks_frames = false;
  bool skips_first_cell = false;  ///< For that, or because it is the number of the row.
};

inline std::string_view after_first_cell(std::string_view line) {
  return line.substr(std::min(line.find_first_of(",;\t"), line.size() - 1) + 1);
}

/// Fails where the lines allow two readings.
TextLayout find_text_layout(const File& file);

}  // namespace backsolve::io
