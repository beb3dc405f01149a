#pragma once

#include <backsolve/core/dataset.hpp>

namespace backsolve {

/// The height and width of a picture.
struct Extent {
  std::size_t rows = 0;
  std::size_t columns = 0;

  [[nodiscard]] std::size_t size() const { return rows * columns; }
  [[nodiscard]] Shape shape() const { return {rows, columns}; }
  bool operator==(const Extent&) const = default;
};

/// The extent of an image `(y, x)` or of each frame of a stack `(frame, y, x)`. A vector is one row. Anything else,
/// colour included, is an error.
Extent frame_extent(const Variable& variable);

/// The dataset with y and x as the last axes of each variable that has both, but for colour.
Dataset in_picture_order(Dataset dataset);

/// The variable seen as a stack of items of `item_rank` axes: one that is a single item gains a first axis of length
/// one, and further leading axes merge into one.
Variable as_stack(const Variable& variable, std::size_t item_rank);

}  // namespace backsolve
