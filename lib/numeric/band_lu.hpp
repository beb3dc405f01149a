#pragma once

#include <complex>
#include <cstddef>
#include <vector>

namespace backsolve::numeric {

/// The LU factors of a square matrix whose entries lie within `reach` of its diagonal, for real or complex T.
template <class T>
class BandLu {
 public:
  /// All zeros, to be filled in.
  void reset(std::size_t size, std::size_t reach);
  T& operator()(std::size_t row, std::size_t column) { return bands_[column * height() + 2 * reach_ + row - column]; }

  /// False if the matrix is singular.
  bool factor();

  /// Solves in place for `count` right sides, which lie side by side in each row.
  void solve(T* rows, std::size_t count) const;

 private:
  [[nodiscard]] std::size_t height() const { return 3 * reach_ + 1; }

  std::size_t size_ = 0;
  std::size_t reach_ = 0;
  std::vector<T> bands_;  // as LAPACK has them
  std::vector<int> pivots_;
  // Most columns use little of the band: how far their entries go below and above the diagonal.
  std::vector<std::size_t> below_;
  std::vector<std::size_t> above_;
};

}  // namespace backsolve::numeric
