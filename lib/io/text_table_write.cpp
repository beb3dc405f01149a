#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/core/table.hpp>
#include <backsolve/io/formats.hpp>
#include <backsolve/io/text_table.hpp>

#include <charconv>
#include <cmath>

namespace backsolve::io {
namespace {

/// Quoted where a reader could split it, and with an apostrophe where a spreadsheet would run it.
std::string text_cell(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '\n' || c == '\r'; }, ' ');  // a cell cannot span lines
  if (text.find_first_of("=+-@") == text.find_first_not_of(" \t") && !trim(text).empty()) text.insert(0, "'");
  if (text.find_first_of(",;|\"\t#% ") == std::string::npos) return text;
  for (std::size_t at = 0; (at = text.find('"', at)) != std::string::npos; at += 2) text.insert(at, "\"");
  return "\"" + text + "\"";
}

void append_cell(std::string& line, const Array& values, std::size_t index, char separator) {
  const auto append_number = [&](auto number) {
    std::array<char, 32> digits{};
    line.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  };
  visit_type(values.type(), [&]<class T>() {
    const T& value = static_cast<const T*>(values.data())[index];
    if constexpr (std::is_same_v<T, std::string>) {
      line += text_cell(value);
    } else if constexpr (is_complex(type_of<T>())) {
      append_number(value.real());
      line += separator;
      append_number(value.imag());
    } else if (std::isnan(value)) {
      line += "nan";
    } else {
      append_number(value);
    }
  });
  line += separator;
}

/// Each variable gives one or more cells of every line.
void write_rows(const std::vector<Variable>& variables, const File& file, char separator, const Report& report) {
  std::size_t cells_per_row = 0;
  for (const Variable& variable : variables) cells_per_row += variable.row_size();
  const std::size_t rows = variables[0].rows();
  const std::size_t step = std::max<std::size_t>(1, 500'000 / cells_per_row);
  for (std::size_t first = 0; first < rows; first += step) {
    const std::size_t count = std::min(step, rows - first);
    std::vector<Array> slabs;
    slabs.reserve(variables.size());
    for (const Variable& variable : variables) slabs.push_back(variable.read(first, count));
    Names pieces(thread_count());
    parallel_ranges(count, 64, [&](Range range) {
      std::string text;
      for (std::size_t row = range.begin; row < range.end; ++row) {
        for (const Array& slab : slabs) {
          const std::size_t width = slab.shape().size() > 1 ? slab.shape()[1] : 1;
          for (std::size_t i = 0; i < width; ++i) append_cell(text, slab, row * width + i, separator);
        }
        text.back() = '\n';
      }
      pieces[range.part] = std::move(text);
    });
    for (const std::string& piece : pieces) file.append(piece);
    report.progress(first + count, rows);
  }
}

std::vector<Variable> columns_of(const Dataset& table) {
  std::vector<Variable> columns = table.variables;
  if (is_table(table)) std::erase_if(columns, [](const Variable& variable) { return variable.rank() == 0; });
  return columns;
}

}  // namespace

void write_text_table(const Dataset& dataset, const File& file, char separator, Report& report) {
  const Variable& only = dataset.variables.at(0);
  if (dataset.variables.size() == 1 && only.rank() == 2 && only.size() > 0 && is_real(only.type)) {
    if (!only.units().empty()) report.note("text leaves out the units ({})", only.units());
    write_rows({only}, file, separator, report);
    return;
  }
  Dataset table;
  table.variables = columns_of(as_table(dataset));
  note_left_out(dataset, table, "a text table", report);
  Names with_units;
  for (const Variable& column : table.variables) {
    if (!column.units().empty()) with_units.push_back(column.name + " in " + column.units());
  }
  if (!with_units.empty()) report.note("text leaves out the units: {}", listing(with_units));
  Names header;
  bool numbered = true;
  for (const Variable& column : table.variables) {
    numbered = numbered && column.name == std::to_string(header.size() + 1);
    for (const std::string& part : is_complex(column.type) ? Names{"_re", "_im"} : Names{""}) {
      header.push_back(text_cell(column.name + part));
    }
  }
  if (!numbered) file.append(join(header, {&separator, 1}) + "\n");
  write_rows(table.variables, file, separator, report);
}

std::string format_table(const Dataset& table) {
  const std::vector<Variable> columns = columns_of(table);
  Names lines(columns.at(0).rows() + 1);
  for (const Variable& column : columns) {
    const Array values = column.read();
    const bool rounded = column.type == Type::float32 || column.type == Type::float64;
    const std::vector<double> numbers = rounded ? values.numbers() : std::vector<double>{};
    Names cells{column.units().empty() ? column.name : fmt::format("{} ({})", column.name, column.units())};
    for (std::size_t row = 0; row < column.rows(); ++row) {
      cells.push_back(rounded ? fmt::format("{:.6g}", numbers[row]) : printable(values.text_at(row)));
    }
    const std::size_t width = std::ranges::max(cells, {}, &std::string::size).size();
    for (std::size_t row = 0; row < cells.size(); ++row) {
      lines[row] += fmt::format("{}{:>{}}", lines[row].empty() ? "" : "  ", cells[row], width);
    }
  }
  return join(lines, "\n") + "\n";
}

}  // namespace backsolve::io
