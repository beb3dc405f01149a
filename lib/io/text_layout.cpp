#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/io/text_layout.hpp>
#include <backsolve/io/text_lines.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

namespace backsolve::io {
namespace {

struct Line {
  std::size_t number;
  std::string text;
};

/// A line under one choice of separator.
struct Row {
  const Line* line;
  Cells cells;
  std::vector<bool> numeric;
  std::size_t numbers = 0;
  std::size_t words = 0;

  Row(const Line& source, std::string_view text, char separator) : line(&source) {
    split_cells(text, separator, cells);
    for (const std::string_view cell : cells) {
      // Under blanks, "1,5" could as well be two cells; it counts as a number only where there are several.
      const bool comma_counts = separator != ' ' || cells.size() > 1;
      numeric.push_back(try_number(cell) || (comma_counts && try_comma_number(cell)));
      numbers += numeric.back() ? 1 : 0;
      words += numeric.back() || is_missing(cell) ? 0 : 1;
    }
  }
  [[nodiscard]] bool is_word(std::size_t i) const { return i < cells.size() && !numeric[i] && !is_missing(cells[i]); }
  /// The cells up to the last one that is not empty.
  [[nodiscard]] std::size_t used() const {
    std::size_t count = cells.size();
    while (count > 0 && cells[count - 1].empty()) --count;
    return count;
  }
};

std::vector<Line> first_lines(const File& file) {
  constexpr std::size_t enough_lines = 400;
  constexpr std::size_t enough_bytes = 100'000;
  std::vector<Line> lines;
  std::size_t content_lines = 0;
  std::size_t bytes = 0;
  LineReader reader(file);
  while (content_lines < enough_lines && (bytes < enough_bytes || content_lines < 40)) {
    const auto text = reader.next();
    if (!text) break;
    if (text->find_first_not_of(" \t\r,;|\"") == std::string_view::npos) continue;
    if (is_comment(*text) && !lines.empty() && is_comment(lines.back().text)) lines.pop_back();
    lines.push_back({reader.number(), std::string(*text)});
    content_lines += is_comment(*text) ? 0 : 1;
    bytes += text->size();
  }
  return lines;
}

std::string first_cell(std::string_view text) {
  std::string cell(trim(text.substr(0, text.find_first_of(",;\t"))));
  std::erase(cell, '"');
  return cell;
}

/// Drops the marks of frames, and all before the first, if the lines have them.
bool strip_frame_marks(std::vector<Line>& lines) {
  const auto first = std::ranges::adjacent_find(lines, [](const Line& line, const Line& next) {
    const std::string mark = first_cell(without_byte_order_mark(line.text));
    return mark.starts_with("Frame ") && try_number(mark.substr(6)) && first_cell(next.text).empty();
  });
  if (first == lines.end()) return false;
  lines.erase(lines.begin(), first);
  for (Line& line : lines) line.text = after_first_cell(line.text);
  return true;
}

/// Whether a line is 0, 1, 2, ..., as pandas names the columns of a bare array.
bool counts_columns(std::string_view line) {
  std::size_t next = 0;
  for (; !line.empty(); line = line.find_first_of(",;\t") == std::string_view::npos ? "" : after_first_cell(line)) {
    if (first_cell(line) != std::to_string(next++)) return false;
  }
  return next > 1;
}

/// pandas and R number the rows in a first column without a name. Drops it, if the lines have one.
bool strip_row_numbers(std::vector<Line>& lines) {
  if (lines.size() < 3 || !first_cell(lines[0].text).empty() || !contains({"0", "1"}, first_cell(lines[1].text)))
    return false;
  const std::string_view names = after_first_cell(lines[0].text);
  if (!counts_columns(names) && try_number(first_cell(names))) return false;
  for (std::size_t i = 2; i < lines.size(); ++i) {
    if (first_cell(lines[i].text) != std::to_string(i - (first_cell(lines[1].text) == "0" ? 1 : 0))) return false;
  }
  for (Line& line : lines) line.text = after_first_cell(line.text);
  return true;
}

struct Reading {
  char separator;
  std::vector<Row> rows;
  std::size_t width = 0;    // the cell count of the rows that hold most numbers
  std::size_t numbers = 0;  // in those rows
  std::size_t words = 0;
};

Reading read_with(const std::vector<Line>& lines, char separator) {
  Reading reading{separator, {}};
  std::map<std::size_t, std::pair<std::size_t, std::size_t>> by_width;
  for (const Line& line : lines) {
    if (is_comment(line.text)) continue;
    const Row& row = reading.rows.emplace_back(line, line.text, separator);
    auto& [numbers, words] = by_width[row.cells.size()];
    numbers += row.numbers;
    words += row.words;
    if (numbers < reading.numbers) continue;
    reading.width = row.cells.size();
    reading.numbers = numbers;
    reading.words = words;
  }
  return reading;
}

/// The separator that leaves most numbers, then fewest other cells.
Reading best_reading(const std::vector<Line>& lines) {
  Reading best = read_with(lines, '\t');
  for (const char separator : {';', ',', '|', ' '}) {
    Reading other = read_with(lines, separator);
    if (std::pair(other.numbers, best.words) > std::pair(best.numbers, other.words)) best = std::move(other);
  }
  if (best.numbers == 0) fail("it holds no table of numbers, and is in no other format that can be read");
  return best;
}

/// Text columns are those where words outnumber numbers in the later rows, which lie below any title.
std::vector<TextLayout::Column> classify_columns(const Reading& reading) {
  std::vector<TextLayout::Column> columns(reading.width);
  for (std::size_t i = 0; i < reading.width; ++i) {
    std::ptrdiff_t balance = 0;
    for (std::size_t r = reading.rows.size() / 2; r < reading.rows.size(); ++r) {
      const Row& row = reading.rows[r];
      if (row.cells.size() == reading.width && row.numbers > 0) balance += int{row.is_word(i)} - int{row.numeric[i]};
    }
    columns[i].is_text = balance > 0;
  }
  return columns;
}

bool is_bracketed(std::string_view cell) {
  return (cell.starts_with('(') && cell.ends_with(')')) || (cell.starts_with('[') && cell.ends_with(']'));
}

/// Whether the lower of two rows of words holds units: half of its cells are bracketed, blank or known ones.
bool is_row_of_units(const Names& cells) {
  const auto is_unit = [](const std::string& cell) {
    return is_missing(cell) || is_bracketed(cell) || is_known_unit(cell);
  };
  return !cells.empty() && 2 * std::ranges::count_if(cells, is_unit) >= std::ssize(cells);
}

/// A header's cells. Between blanks, `x (m)` is one of them.
Names header_cells(const Row& row, char separator) {
  Names names;
  for (const std::string_view cell : row.cells) {
    if (separator == ' ' && is_bracketed(cell) && !names.empty() && !is_bracketed(names.back())) {
      names.back() += " " + cell_text(cell);
    } else {
      names.push_back(cell_text(cell));
    }
  }
  while (!names.empty() && names.back().empty()) names.pop_back();
  return names;
}

void name_columns(const Names& header, std::size_t line, std::vector<TextLayout::Column>& columns) {
  std::set<std::string> taken;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    std::string name = i < header.size() ? header[i] : "";
    const std::size_t open = name.find_last_of("([");
    const bool has_units = open != std::string::npos && open > 0 && is_bracketed(name.substr(open));
    if (has_units) {
      columns[i].units = canonical_unit(trim(name.substr(open + 1, name.size() - open - 2)));
      name = std::string(trim(name.substr(0, open)));
    }
    if (name.empty()) name = std::to_string(i + 1);
    if (!taken.insert(name).second) fail("the header in line {} names two columns '{}'", line, printable(name));
    columns[i].name = name;
  }
}

bool has_decimal_commas(const Reading& reading, std::size_t first_row) {
  const Row* comma = nullptr;
  const Row* point = nullptr;
  std::string_view example;
  bool could_be_thousands = true;
  for (const Row& row : std::span(reading.rows).subspan(first_row)) {
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      const std::string_view cell = row.cells[i];
      if (row.numeric[i] && cell.find('.') != std::string_view::npos) point = &row;
      if (!row.numeric[i] || cell.find(',') == std::string_view::npos) continue;
      comma = &row;
      example = cell;
      const double size = std::abs(try_comma_number(cell).value_or(0));
      could_be_thousands = could_be_thousands && cell.size() - cell.find(',') == 4 && size >= 1 && size < 1000;
    }
  }
  if (comma != nullptr && point != nullptr) {
    fail(
        "line {} has a comma in '{}' and line {} a point in a number, so either could mark decimals or thousands; save "
        "the "
        "table with decimal points and no thousands separators",
        comma->line->number, example, point->line->number);
  }
  if (comma != nullptr && could_be_thousands && reading.separator != ';') {
    fail(
        "line {}: the comma in '{}' could mark decimals or thousands; save the table with decimal points and "
        "no thousands separators",
        comma->line->number, example);
  }
  return comma != nullptr;
}

/// A comment just above the data is their header if it has a word for each column, as numpy writes it.
Names commented_header(const Line& first_data, const std::vector<Line>& lines, char separator, std::size_t width) {
  if (&first_data == lines.data() || !is_comment((&first_data - 1)->text)) return {};
  const Line& comment = *(&first_data - 1);
  const Row row(comment, trim(comment.text).substr(1), separator);
  const Names names = header_cells(row, separator);
  return names.size() == width && row.numbers == 0 && width > 1 ? names : Names{};
}

/// Rows above the data are titles, unless they are all numbers: then they are data that lack cells.
std::size_t check_preamble(const Reading& reading, std::size_t end, std::size_t width) {
  std::size_t stated_rows = 0;
  for (const Row& row : std::span(reading.rows).first(end)) {
    if (row.words > 0 || row.numbers == 0) continue;
    if (row.used() != 2 || try_number(row.cells[0]) != static_cast<double>(width)) {
      fail("line {} has {} where the rows below have {}", row.line->number, counted(row.cells.size(), "cell"), width);
    }
    stated_rows = parse_count(row.cells[1]);
  }
  return stated_rows;
}

}  // namespace

TextLayout find_text_layout(const File& file) {
  TextLayout layout;
  std::vector<Line> lines = first_lines(file);
  layout.marks_frames = strip_frame_marks(lines);
  const bool has_row_numbers = !layout.marks_frames && strip_row_numbers(lines);
  layout.skips_first_cell = layout.marks_frames || has_row_numbers;
  // Without those numbers, such a line is taken for a header only if it is long and stands above fractions.
  if (lines.size() > 1 && counts_columns(lines[0].text) &&
      (has_row_numbers || (trim(lines[0].text).size() >= 9 && lines[1].text.find('.') != std::string::npos)))
    lines.erase(lines.begin());
  const Reading reading = best_reading(lines);
  const std::vector<Row>& rows = reading.rows;
  layout.separator = reading.separator;
  layout.columns = classify_columns(reading);

  const auto fits_columns = [&](const Row& row) {
    for (std::size_t i = 0; i < reading.width; ++i) {
      if (!layout.columns[i].is_text && row.is_word(i)) return false;
    }
    // Where lines end in a separator, one may lack it.
    return row.numbers > 0 && row.used() <= reading.width &&
           row.cells.size() >= std::min(reading.width, rows.back().used());
  };
  auto data = static_cast<std::size_t>(std::ranges::find_if(rows, fits_columns) - rows.begin());
  if (data == rows.size()) fail("line {} and those below mix words and numbers in one column", rows[0].line->number);
  std::size_t width = 0;
  for (const Row& row : std::span(rows).subspan(data)) width = std::max(width, std::min(row.used(), reading.width));
  // A full row with some numbers is data with a fault in it, to be reported in its place.
  while (data > 0 && rows[data - 1].numbers > 0 && rows[data - 1].numbers + rows[data - 1].words == width &&
         rows[data - 1].cells.size() == reading.width && (width > 2 || (data > 1 && rows[data - 2].words == width))) {
    --data;
  }

  const auto header_at = [&](std::size_t index) {  // an index below zero wraps around, past the end
    const Names names =
        index < rows.size() && rows[index].numbers == 0 ? header_cells(rows[index], reading.separator) : Names{};
    return names.size() >= width && names.size() <= reading.width ? names : Names{};
  };
  std::size_t above = data - 1;
  Names header = header_at(above);
  if (is_row_of_units(header) && header_at(above - 1).size() == header.size()) {
    const auto with_units = [](const std::string& name, const std::string& units) {
      return is_missing(units) ? name : name + (is_bracketed(units) ? units : "(" + units + ")");
    };
    std::ranges::transform(header_at(--above), header, header.begin(), with_units);
  }
  if (header.empty() && data > 0 && rows[above].numbers == 0 && rows[above].words > 1 && reading.separator != ' ' &&
      rows[above].used() * 2 > width) {
    fail("the header in line {} has {} for {}", rows[above].line->number, counted(rows[above].used(), "name"),
         counted(width, "column"));
  }
  const bool one_name_for_two = header.empty() && data > 0 && width == 2 && reading.separator == ',' &&
                                rows[above].line->text.find_first_of(" ,") == std::string::npos;
  if (one_name_for_two && rows[data].line->text.find_first_of(". ") == std::string::npos) {
    fail(
        "line {}: '{}' could be one number with a decimal comma, or two; use decimal points, or name both "
        "columns",
        rows[data].line->number, printable(trim(rows[data].line->text)));
  }
  layout.stated_rows = check_preamble(reading, data, width);
  if (header.empty()) header = commented_header(*rows[data].line, lines, reading.separator, width);
  // Separators at the end of every line make no column.
  layout.columns.resize(std::max(width, header.size()));
  name_columns(header, rows[std::min(above, data)].line->number, layout.columns);
  layout.first_line = rows[data].line->number;
  layout.decimal_comma = has_decimal_commas(reading, data);
  return layout;
}

}  // namespace backsolve::io
