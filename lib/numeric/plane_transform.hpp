#pragma once

#include <backsolve/core/frames.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/numeric/fft.hpp>

#include <functional>
#include <span>

namespace backsolve::numeric {

/// Where a picture lies in a larger plane of zeros.
struct Window {
  Extent extent;
  std::size_t top = 0;
  std::size_t left = 0;
};

/// A two-dimensional real Fourier transform, a change to the spectrum, and the way back, in three passes over memory:
/// each column is transformed, changed and transformed back while it is in the cache.
template <class T>
class PlaneTransform {
 public:
  /// Gets a horizontal frequency, its column of the spectrum, and as much scratch space. Called from all threads.
  using ColumnChange = std::function<void(std::size_t kx, std::complex<T>* column, std::complex<T>* scratch)>;

  /// If `folded`, each axis is reordered (even samples ascending, then odd ones descending), which lets a Fourier
  /// transform yield the cosine transform (Makhoul, 1980). Windows must then begin at the corner.
  PlaneTransform(Extent plane, bool folded);

  /// The result is multiplied by the plane's size. With an empty `out`, there is no way back.
  void run(std::span<const T> in, Window from, const ColumnChange& change, std::span<T> out, Window to) const;

  [[nodiscard]] Extent plane() const { return plane_; }
  [[nodiscard]] std::size_t frequencies() const { return plane_.columns / 2 + 1; }

 private:
  [[nodiscard]] std::size_t picture_row(std::size_t plane_row, const Window& window) const;
  void rows_forward(const T* in, const Window& from) const;
  void rows_backward(T* out, const Window& to) const;

  Extent plane_;
  bool folded_;
  std::size_t stride_;
  ComplexFft<T> row_fft_;  // of two rows at once
  ComplexFft<T> column_fft_;
  mutable Buffer<std::complex<T>> columns_;  // (frequencies, stride)
};

}  // namespace backsolve::numeric
