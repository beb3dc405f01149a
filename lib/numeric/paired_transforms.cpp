#include <backsolve/core/number.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/numeric/paired_transforms.hpp>

namespace backsolve::numeric {
namespace {

/// Complex numbers side by side in 32 bytes.
template <class T>
struct Numbers {
  using P = Pack<T, VectorWidth<32>>;
  static constexpr std::size_t count = sizeof(P) / sizeof(std::complex<T>);

  [[gnu::always_inline]] static P read(const std::complex<T>* from) {
    P pack;
    load(pack, from);
    return pack;
  }
  /// The conjugates, last first.
  [[gnu::always_inline]] static P mirrored(const P& z) {
    if constexpr (count == 4) {
      return __builtin_shufflevector(z, z, 6, 7, 4, 5, 2, 3, 0, 1) * P{1, -1, 1, -1, 1, -1, 1, -1};
    } else {
      return __builtin_shufflevector(z, z, 2, 3, 0, 1) * P{1, -1, 1, -1};
    }
  }
  [[gnu::always_inline]] static P times_i(const P& z) {
    if constexpr (count == 4) {
      return __builtin_shufflevector(z, z, 1, 0, 3, 2, 5, 4, 7, 6) * P{-1, 1, -1, 1, -1, 1, -1, 1};
    } else {
      return __builtin_shufflevector(z, z, 1, 0, 3, 2) * P{-1, 1, -1, 1};
    }
  }
};

template <class T>
std::complex<T> times_i(std::complex<T> z) {
  return {-z.imag(), z.real()};
}

}  // namespace

std::size_t smooth_fft_size(std::size_t size) {
  if (size <= 16) return size;
  for (std::size_t candidate = round_up(size, 4);; candidate += 4) {
    std::size_t rest = candidate;
    for (const std::size_t factor : {2, 3, 5, 7, 11, 13}) {
      while (rest % factor == 0) rest /= factor;
    }
    if (rest == 1) return candidate;
  }
}

template <class T>
void split_spectrum(std::complex<T>* both, std::size_t size, std::complex<T>* a, std::complex<T>* b) {
  both[size] = both[0];
  with_widest_vectors([=](auto /*width*/) {
    using N = Numbers<T>;
    constexpr T half = 0.5;
    std::size_t k = 0;
    for (; k + N::count <= size / 2 + 1; k += N::count) {
      const auto own = N::read(both + k);
      const auto other = N::mirrored(N::read(both + size - k - (N::count - 1)));
      store(half * (own + other), a + k);
      store(half * N::times_i(other - own), b + k);
    }
    for (; k <= size / 2; ++k) {
      a[k] = half * (both[k] + std::conj(both[size - k]));
      b[k] = half * times_i(std::conj(both[size - k]) - both[k]);
    }
  });
}

template <class T>
void join_spectra(const std::complex<T>* a, const std::complex<T>* b, std::size_t size, std::complex<T>* both) {
  with_widest_vectors([=](auto /*width*/) {
    using N = Numbers<T>;
    std::size_t k = 0;
    for (; k + N::count <= size / 2 + 1; k += N::count) {
      const auto turned = N::times_i(N::read(b + k));
      store(N::read(a + k) + turned, both + k);
      store(N::mirrored(N::read(a + k) - turned), both + size - k - (N::count - 1));
    }
    for (; k <= size / 2; ++k) {
      both[k] = a[k] + times_i(b[k]);
      both[size - k] = std::conj(a[k] - times_i(b[k]));
    }
  });
  // These two are real in a real signal, whatever rounding has left.
  both[0] = {a[0].real(), b[0].real()};
  if (size % 2 == 0) both[size / 2] = {a[size / 2].real(), b[size / 2].real()};
}

template <class T>
CosinePair<T>::CosinePair(std::size_t size)
    : size_(size), fft_(size), turns_(size), signal_(size), spectrum_(size + 1) {
  for (std::size_t k = 0; k < size; ++k)
    turns_[k] = std::polar(1.0, -pi * static_cast<double>(k) / static_cast<double>(2 * size));
}

template <class T>
void CosinePair<T>::forward(const T* a, const T* b, std::ptrdiff_t step, T* a_spectrum, T* b_spectrum) const {
  for (std::size_t j = 0; j < size_; ++j)
    signal_[folded(j)] = {a[static_cast<std::ptrdiff_t>(j) * step], b[static_cast<std::ptrdiff_t>(j) * step]};
  fft_.forward(signal_.data(), spectrum_.data());
  spectrum_[size_] = spectrum_[0];
  for (std::size_t k = 0; k < size_; ++k) {
    const std::complex<T> both = turns_[k] * spectrum_[k] + std::conj(turns_[k]) * spectrum_[size_ - k];
    a_spectrum[k] = both.real();
    b_spectrum[k] = both.imag();
  }
}

template <class T>
void CosinePair<T>::backward(T* a, T* b) const {
  spectrum_[0] = {a[0], b[0]};
  for (std::size_t k = 1; k < size_; ++k)
    spectrum_[k] = std::conj(turns_[k]) * std::complex<T>(a[k] + b[size_ - k], b[k] - a[size_ - k]);
  fft_.backward(spectrum_.data(), signal_.data());
  for (std::size_t j = 0; j < size_; ++j) {
    a[j] = signal_[folded(j)].real();
    b[j] = signal_[folded(j)].imag();
  }
}

template void split_spectrum(std::complex<float>*, std::size_t, std::complex<float>*, std::complex<float>*);
template void split_spectrum(std::complex<double>*, std::size_t, std::complex<double>*, std::complex<double>*);
template void join_spectra(const std::complex<float>*, const std::complex<float>*, std::size_t, std::complex<float>*);
template void join_spectra(const std::complex<double>*, const std::complex<double>*, std::size_t,
                           std::complex<double>*);
template class CosinePair<float>;
template class CosinePair<double>;

}  // namespace backsolve::numeric
