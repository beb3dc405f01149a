#pragma once

#include <complex>
#include <cstddef>
#include <memory>

/// Fourier transforms, unnormalised, with exp(-2πi jk/n) forward. They work out of place between
/// arrays that are aligned as a `Buffer` is, and any number of threads may share one.
namespace backsolve::numeric {

/// The least size from `size` on that transforms quickly.
std::size_t fast_fft_size(std::size_t size);

template <class T>
class ComplexFft {
 public:
  explicit ComplexFft(std::size_t size);
  void forward(const std::complex<T>* in, std::complex<T>* out) const;
  void backward(const std::complex<T>* in, std::complex<T>* out) const;

 private:
  std::shared_ptr<void> forward_;
  std::shared_ptr<void> backward_;
};

/// Between `size` reals and their first `size / 2 + 1` coefficients.
template <class T>
class RealFft {
 public:
  /// With several rows, the transform is along both axes.
  explicit RealFft(std::size_t size, std::size_t rows = 1);
  void forward(const T* in, std::complex<T>* out) const;
  /// Destroys its input.
  void backward(std::complex<T>* in, T* out) const;

 private:
  std::shared_ptr<void> forward_;
  std::shared_ptr<void> backward_;
};

}  // namespace backsolve::numeric
