#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/io/file.hpp>

namespace backsolve::io {

/// Reads delimited text as columns along `row`. Numbers beyond a few megabytes wait in a temporary file.
Dataset read_text_table(const File& file);

/// Writes a table with a header; a bare image as a grid without one; any other grid as a row per point.
void write_text_table(const Dataset& dataset, const File& file, char separator, Report& report);

/// A table aligned for reading, with units in the header and six significant digits.
std::string format_table(const Dataset& table);

}  // namespace backsolve::io
