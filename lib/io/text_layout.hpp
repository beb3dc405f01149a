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
};

/// Fails where the lines allow two readings.
TextLayout find_text_layout(const File& file);

}  // namespace backsolve::io
