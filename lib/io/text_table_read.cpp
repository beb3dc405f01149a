#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/io/text_layout.hpp>
#include <backsolve/io/text_lines.hpp>
#include <backsolve/io/text_table.hpp>

#include <charconv>

namespace backsolve::io {
namespace {

/// Parsed numbers, in blocks of rows that are each stored column by column. Full blocks go to a temporary file.
class ColumnStore {
 public:
  explicit ColumnStore(std::size_t columns)
      : columns_(columns),
        block_rows_(std::max<std::size_t>(1, 2 * slab_bytes / sizeof(double) / columns) | 1U),  // odd: spares the cache
        block_(Type::float64, {columns, block_rows_}) {}

  /// Whole rows, one after the other.
  void append(std::span<const double> values) {
    while (!values.empty()) {
      const std::size_t count = std::min(values.size() / columns_, block_rows_ - filled_);
      double* const out = block_.values<double>().data() + filled_;
      for (std::size_t column = 0; column < columns_; ++column) {
        for (std::size_t row = 0; row < count; ++row) out[column * block_rows_ + row] = values[row * columns_ + column];
      }
      values = values.subspan(count * columns_);
      filled_ += count;
      if (filled_ < block_rows_) return;
      at_place("the numbers of the table in TMPDIR", [&] {
        if (!spool_) spool_ = File::temporary();
        spool_->append({static_cast<const char*>(block_.data()), block_.size() * sizeof(double)});
      });
      spooled_ += std::exchange(filled_, 0);
    }
  }

  [[nodiscard]] std::size_t rows() const { return spooled_ + filled_; }

  [[nodiscard]] Array read(std::size_t column, std::size_t first, std::size_t count) const {
    Array slab(Type::float64, {count});
    for (std::size_t row = first; row < first + count;) {
      const std::size_t run = std::min(block_rows_ - row % block_rows_, first + count - row);
      const std::size_t within = column * block_rows_ + row % block_rows_;
      double* out = slab.values<double>().data() + (row - first);
      if (row >= spooled_) {
        std::copy_n(block_.values<double>().data() + within, run, out);
      } else {
        spool_->read_exactly(((row - row % block_rows_) * columns_ + within) * sizeof(double), run * sizeof(double),
                             out);
      }
      row += run;
    }
    return slab;
  }

 private:
  std::size_t columns_;
  std::size_t block_rows_;
  Array block_;
  std::size_t filled_ = 0;
  std::size_t spooled_ = 0;
  FilePointer spool_;
};

double cell_number(std::string_view cell, const TextLayout& layout, std::size_t column, std::size_t line) {
  const bool has_comma = (layout.decimal_comma || layout.separator == ';') && cell.find(',') != std::string_view::npos;
  const bool stray_point = layout.decimal_comma && cell.find('.') != std::string_view::npos;
  if (const auto value = has_comma ? try_comma_number(cell) : try_number(cell); value && !stray_point) return *value;
  if (is_missing(cell)) return missing;
  fail("line {}, column {}: '{}' is not a number{}", line, printable(layout.columns[column].name), printable(cell),
       stray_point ? " in a table with decimal commas" : "");
}

/// What some whole lines hold.
class alignas(128) Rows {  // each is a thread's own, cache lines included
 public:
  explicit Rows(const TextLayout& layout)
      : texts(layout.columns.size()),
        layout_(layout),
        is_plain_(!layout.decimal_comma && !layout.skips_first_cell &&
                  std::ranges::none_of(layout.columns, &TextLayout::Column::is_text)) {}

  /// `lines_before` is for the messages.
  void parse(std::string_view text, char ending, std::size_t lines_before) {
    numbers.clear();
    frame_starts.clear();
    for (Names& column : texts) column.clear();
    for (lines = 0; !text.empty(); ++lines) {
      const std::string_view line = text.substr(0, text.find(ending));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      if (!is_plain_ || !add_plain(line)) add(line, lines_before + lines + 1);
    }
  }

  std::vector<double> numbers;  ///< Row by row.
  std::vector<Names> texts;
  std::vector<std::size_t> frame_starts;
  std::size_t lines = 0;

 private:
  /// The usual row, of bare numbers and single separators, in one sweep. False, with nothing added, for any other.
  bool add_plain(std::string_view line) {
    const std::size_t before = numbers.size();
    const char* at = line.data();
    const char* const end = at + line.size() - (line.ends_with('\r') ? 1 : 0);
    for (std::size_t left = texts.size(); left-- > 0; ++at) {
      while (at < end && *at == ' ') ++at;
      const auto [next, error] = std::from_chars(at, end, numbers.emplace_back());
      at = next;
      if (error == std::errc() && at == end && left == 0) return true;
      if (error != std::errc() || at == end || *at != layout_.separator) break;
    }
    numbers.resize(before);
    return false;
  }

  void add(std::string_view line, std::size_t number) {
    const std::size_t width = texts.size();
    if (is_comment(line)) return;
    if (layout_.marks_frames && line.find("Frame ") != std::string_view::npos)
      frame_starts.push_back(numbers.size() / width);
    split_cells(layout_.skips_first_cell && !line.empty() ? after_first_cell(line) : line, layout_.separator, cells_);
    if (std::ranges::all_of(cells_, &std::string_view::empty)) return;
    while (cells_.size() > width && cells_.back().empty()) cells_.pop_back();
    if (cells_.size() != width) {
      fail("line {} has {} where the table has {}: '{}'", number, counted(cells_.size(), "cell"),
           counted(width, "column"), printable(trim(line)));
    }
    for (std::size_t i = 0; i < width; ++i) {
      const bool is_text = layout_.columns[i].is_text;
      if (is_text) texts[i].push_back(cell_text(cells_[i]));
      numbers.push_back(is_text ? missing : cell_number(cells_[i], layout_, i, number));
    }
  }

  const TextLayout& layout_;
  bool is_plain_;
  Cells cells_;
};

/// Shares the lines of a block among the `parts`.
void parse_block(std::string_view block, char ending, std::size_t lines_before, std::vector<Rows>& parts) {
  constexpr std::size_t bytes_worth_a_thread = 32768;
  const auto line_start = [&](std::size_t byte) {
    return byte == 0 ? 0 : std::min(block.find(ending, byte - 1), block.size() - 1) + 1;
  };
  for (Rows& part : parts) part.parse({}, ending, 0);
  try {
    parallel_ranges(block.size(), bytes_worth_a_thread, [&](Range range) {
      const std::size_t begin = line_start(range.begin);
      parts[range.part].parse(block.substr(begin, line_start(range.end) - begin), ending, 0);
    });
  } catch (const Error&) {
    parts[0].parse(block, ending, lines_before);  // fails again, and now with the line's true number
    throw;
  }
}

}  // namespace

Dataset read_text_table(const File& file) {
  const TextLayout layout = find_text_layout(file);
  const std::size_t width = layout.columns.size();
  const auto numbers = std::make_shared<ColumnStore>(width);
  std::vector<Names> texts(width);
  std::vector<std::size_t> frame_starts;
  LineReader reader(file);
  std::size_t lines = 0;
  for (; lines + 1 < layout.first_line; ++lines) reader.next();
  std::vector<Rows> parts(thread_count(), Rows(layout));
  while (const auto block = reader.next_block()) {
    parse_block(*block, reader.ending(), lines, parts);
    for (Rows& part : parts) {
      for (const std::size_t row : part.frame_starts) frame_starts.push_back(numbers->rows() + row);
      for (std::size_t i = 0; i < width; ++i) std::ranges::move(part.texts[i], std::back_inserter(texts[i]));
      numbers->append(part.numbers);
      lines += part.lines;
    }
  }
  if (layout.stated_rows != 0 && layout.stated_rows != numbers->rows()) {
    fail("its first line promises {} rows, and it has {}", layout.stated_rows, numbers->rows());
  }

  Dataset table;
  for (std::size_t i = 0; i < width; ++i) {
    const TextLayout::Column& column = layout.columns[i];
    Variable variable = Variable::of(column.name, {""}, Array::of(texts[i]), column.units);
    if (!column.is_text) {
      variable.type = Type::float64;
      variable.shape = {numbers->rows()};
      variable.reader = [numbers, i](std::size_t first, std::size_t count) { return numbers->read(i, first, count); };
    }
    table.variables.push_back(std::move(variable));
  }
  if (frame_starts.size() < 2) return table;
  if (table.grid_width() == 0) fail("its frames hold words or a header, where only numbers can stand");
  const std::size_t height = frame_starts[1];
  frame_starts.push_back(numbers->rows());
  for (std::size_t k = 1; k < frame_starts.size(); ++k) {
    if (frame_starts[k] != k * height)
      fail("frame {} has {}, and the first {}", k, counted(frame_starts[k] - frame_starts[k - 1], "row"), height);
  }
  Dataset stack;
  stack.put_main(table.main().reshaped({"frame", "y", "x"}, {frame_starts.size() - 1, height, width}));
  return stack;
}

}  // namespace backsolve::io
