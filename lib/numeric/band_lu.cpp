#include <backsolve/core/simd.hpp>
#include <backsolve/numeric/band_lu.hpp>
#include <backsolve/numeric/dense.hpp>

#include <algorithm>

namespace backsolve::numeric {

template <class T>
void BandLu<T>::reset(std::size_t size, std::size_t reach) {
  size_ = size;
  reach_ = reach;
  bands_.assign(size * height(), 0);
}

template <class T>
bool BandLu<T>::factor() {
  if (!factor_bands(bands_.data(), size_, reach_, pivots_)) return false;
  below_.resize(size_);
  above_.resize(size_);
  for (std::size_t j = 0; j < size_; ++j) {
    T* diagonal = &(*this)(j, j);
    for (below_[j] = std::min(reach_, size_ - 1 - j); below_[j] > 0 && diagonal[below_[j]] == T(0);) --below_[j];
    for (above_[j] = std::min(2 * reach_, j); above_[j] > 0 && *(diagonal - above_[j]) == T(0);) --above_[j];
    *diagonal = T(1) / *diagonal;
  }
  return true;
}

template <class T>
void BandLu<T>::solve(T* rows, std::size_t count) const {
  with_widest_vectors([&, rows, count](auto /*width*/) {
    // The rows from `first` lose their factors times `source`.
    const auto eliminate = [=](std::size_t first, std::size_t length, const T* __restrict factors,
                               const T* __restrict source) {
      T* __restrict target = rows + first * count;
      if (count == 1) {
        for (std::size_t i = 0; i < length; ++i) target[i] -= factors[i] * source[0];
        return;
      }
      for (std::size_t i = 0; i < length; ++i, target += count) {
        const T factor = factors[i];
        for (std::size_t k = 0; k < count; ++k) target[k] -= factor * source[k];
      }
    };
    for (std::size_t j = 0; j < size_; ++j) {
      T* row = rows + j * count;
      if (const std::size_t pivot = pivots_[j] - 1; pivot != j)
        std::swap_ranges(row, row + count, rows + pivot * count);
      eliminate(j + 1, below_[j], &bands_[j * height() + 2 * reach_] + 1, row);
    }
    for (std::size_t j = size_; j-- > 0;) {
      T* row = rows + j * count;
      const T* diagonal = &bands_[j * height() + 2 * reach_];
      const T inverse = *diagonal;
      for (std::size_t k = 0; k < count; ++k) row[k] *= inverse;
      eliminate(j - above_[j], above_[j], diagonal - above_[j], row);
    }
  });
}

template class BandLu<double>;
template class BandLu<std::complex<double>>;

}  // namespace backsolve::numeric
