#pragma once

#include <backsolve/core/frames.hpp>
#include <backsolve/core/memory.hpp>

#include <span>
#include <vector>

namespace backsolve::numeric {

/// A linear map along one axis of a picture, by diagonals: out[i] = Σ_d weight(d, i) · in[(i + first + d) mod
/// columns]. It holds a convolution under any boundary rule, its transpose, and their product, and all run at one
/// speed.
template <class T>
class BandMatrix {
 public:
  struct Entry {
    std::size_t row;
    std::ptrdiff_t offset;  ///< The column minus the row, before wrapping around.
    double weight;
  };

  /// Entries in one place add up.
  BandMatrix(std::size_t rows, std::size_t columns, const std::vector<Entry>& entries);

  [[nodiscard]] BandMatrix transposed() const;
  /// AᵀA.
  [[nodiscard]] BandMatrix normal() const;
  /// ‖A‖₁·‖A‖∞, which is at least ‖A‖₂², and equal to it for a blur.
  [[nodiscard]] double norm_squared_bound() const;

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] std::size_t width() const { return width_; }
  /// Rows of weights are padded with zeros, so vector code may read past `rows()`.
  [[nodiscard]] const T* diagonal(std::size_t d) const { return &weights_[d * stride_]; }
  [[nodiscard]] std::size_t stride() const { return stride_; }
  /// The column that row `position` meets on its first diagonal.
  [[nodiscard]] std::size_t column_at(std::size_t position) const;

 private:
  [[nodiscard]] std::vector<Entry> entries() const;

  std::size_t rows_;
  std::size_t columns_;
  std::ptrdiff_t first_ = 0;
  std::size_t width_ = 1;
  std::size_t stride_;
  Buffer<T> weights_;
};

/// out = vertical · in · horizontalᵀ, or out += that.
template <class T>
void apply_separable(const BandMatrix<T>& vertical, const BandMatrix<T>& horizontal, std::span<const T> in,
                     std::span<T> out, bool add);

}  // namespace backsolve::numeric
