#pragma once

#include <backsolve/core/memory.hpp>
#include <backsolve/numeric/fft.hpp>

/// Transforms of two real signals at once, as the parts of one complex signal. FFTW plans a complex transform in a
/// thirtieth of the time of a real one, and runs it sooner than two.
namespace backsolve::numeric {

/// The least size from `size` on that has only factors for which FFTW has kernels: nearer than `fast_fft_size`, and
/// nearly as quick.
std::size_t smooth_fft_size(std::size_t size);

/// From the spectrum of a + ib, which has room for one more value, to the first size / 2 + 1 coefficients of a and of
/// b.
template <class T>
void split_spectrum(std::complex<T>* both, std::size_t size, std::complex<T>* a, std::complex<T>* b);
/// The way back, for the same room.
template <class T>
void join_spectra(const std::complex<T>* a, const std::complex<T>* b, std::size_t size, std::complex<T>* both);

/// The cosine transform 2 Σ x[j] cos(πk (j + ½) / n) (Makhoul, 1980). There and back multiplies by 2n. It keeps work
/// space.
template <class T>
class CosinePair {
 public:
  explicit CosinePair(std::size_t size);

  /// The signals have their values `step` apart.
  void forward(const T* a, const T* b, std::ptrdiff_t step, T* a_spectrum, T* b_spectrum) const;
  /// In place.
  void backward(T* a, T* b) const;

 private:
  [[nodiscard]] std::size_t folded(std::size_t j) const { return j % 2 == 0 ? j / 2 : size_ - 1 - j / 2; }

  std::size_t size_;
  ComplexFft<T> fft_;
  Buffer<std::complex<T>> turns_;  // exp(−iπk / 2n)
  mutable Buffer<std::complex<T>> signal_;
  mutable Buffer<std::complex<T>> spectrum_;
};

}  // namespace backsolve::numeric
