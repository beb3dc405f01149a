#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/io/text_layout.hpp>
#include <backsolve/io/text_lines.hpp>
#include <backsolve/io/text_table.hpp>

namespace backsolve::io {
namespace {

/// Parsed numbers, in blocks of rows that are each stored column by column. Full blocks go to a temporary file.
class ColumnStore {
 public:
  explicit ColumnStore(std::size_t columns)
      : columns_(columns),
        block_rows_(std::max<std::size_t>(1, 4 * slab_bytes / sizeof(double) / columns) | 1U),  // odd: spares the cache
        block_(Type::float64, {columns, block_rows_}) {}

  void set(std::size_t column, double value) const {
    static_cast<double*>(block_.data())[column * block_rows_ + filled_] = value;
  }

  void finish_row() {
    if (++filled_ < block_rows_) return;
    if (!spool_) spool_ = File::temporary();
    spool_->append({static_cast<const char*>(block_.data()), block_.size() * sizeof(double)});
    spooled_ += std::exchange(filled_, 0);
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

}  // namespace

Dataset read_text_table(const File& file) {
  const TextLayout layout = find_text_layout(file);
  const std::size_t width = layout.columns.size();
  const auto numbers = std::make_shared<ColumnStore>(width);
  std::vector<Names> texts(width);
  LineReader lines(file);
  Cells cells;
  std::vector<std::size_t> frame_starts;
  while (const auto line = lines.next()) {
    if (lines.number() < layout.first_line || is_comment(*line)) continue;
    if (layout.marks_frames && line->find("Frame ") != std::string_view::npos) frame_starts.push_back(numbers->rows());
    split_cells(layout.marks_frames && !line->empty() ? after_frame_mark(*line) : *line, layout.separator, cells);
    if (std::ranges::all_of(cells, &std::string_view::empty)) continue;
    while (cells.size() > width && cells.back().empty()) cells.pop_back();
    if (cells.size() != width) {
      fail("line {} has {} where the table has {}: '{}'", lines.number(), counted(cells.size(), "cell"),
           counted(width, "column"), printable(trim(*line)));
    }
    for (std::size_t i = 0; i < width; ++i) {
      const bool is_text = layout.columns[i].is_text;
      if (is_text) texts[i].push_back(cell_text(cells[i]));
      numbers->set(i, is_text ? missing : cell_number(cells[i], layout, i, lines.number()));
    }
    numbers->finish_row();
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
