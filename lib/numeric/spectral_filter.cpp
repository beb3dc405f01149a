#include <backsolve/core/number.hpp>
#include <backsolve/core/simd.hpp>
#include <backsolve/numeric/spectral_filter.hpp>

#include <cmath>

namespace backsolve::numeric {
namespace {

std::vector<double> multiples(std::size_t count, double step) {
  std::vector<double> values(count);
  for (std::size_t k = 0; k < count; ++k) values[k] = step * static_cast<double>(k);
  return values;
}

/// A column of the folded Fourier transform holds two columns of cosine coefficients, kx and its mirror: with U =
/// exp(-iωx/2)·V, the mean of exp(-iωy/2)·U[l] and exp(iωy/2)·U[n - l] is own[l] - i·mirror[l]. Everything is split
/// into real arrays first, because the compiler will not vectorise complex ones in reverse.
template <class T>
struct CosineColumn {
  std::size_t n;
  const T* cos;
  const T* sin;
  std::complex<T> turn;  // exp(-iωx/2)

  /// `column` is overwritten. `parts` gets twice own, then twice minus mirror, each n + 1 long and ending in 0.
  [[gnu::always_inline]] void unfold(T* __restrict column, T* __restrict parts) const {
    T* re = parts;
    T* im = parts + n + 1;
    for (std::size_t l = 0; l < n; ++l) {
      re[l] = turn.real() * column[2 * l] - turn.imag() * column[2 * l + 1];
      im[l] = turn.real() * column[2 * l + 1] + turn.imag() * column[2 * l];
    }
    re[n] = re[0];
    im[n] = im[0];
#pragma omp simd
    for (std::size_t l = 0; l < n; ++l) {
      column[l] = cos[l] * (re[l] + re[n - l]) + sin[l] * (im[l] - im[n - l]);
      column[n + l] = cos[l] * (im[l] + im[n - l]) - sin[l] * (re[l] - re[n - l]);
    }
    std::copy_n(column, n, re);
    std::copy_n(column + n, n, im);
    re[n] = im[n] = 0;
  }

  /// The inverse, but for the factor of two: U[l] = exp(iωy/2)·(X[l] - i·X[n - l]).
  [[gnu::always_inline]] void fold(const T* __restrict parts, T* __restrict column) const {
    const T* re = parts;
    const T* im = parts + n + 1;
#pragma omp simd
    for (std::size_t l = 0; l < n; ++l) {
      const T a = re[l] + im[n - l];
      const T b = im[l] - re[n - l];
      const T u = cos[l] * a - sin[l] * b;
      const T v = cos[l] * b + sin[l] * a;
      column[2 * l] = turn.real() * u + turn.imag() * v;
      column[2 * l + 1] = turn.real() * v - turn.imag() * u;
    }
  }
};

}  // namespace

template <class T>
SpectralFilter<T>::SpectralFilter(Extent picture, Extent plane, Basis basis)
    : window_{picture}, basis_(basis), transform_(plane, basis == Basis::cosine) {
  const double period = basis == Basis::cosine ? pi : 2 * pi;
  frequencies_.vertical = multiples(plane.rows, period / static_cast<double>(plane.rows));
  frequencies_.horizontal = multiples(basis == Basis::cosine ? plane.columns : transform_.frequencies(),
                                      period / static_cast<double>(plane.columns));
  for (const double omega : frequencies_.vertical) {
    twiddle_cos_.push_back(static_cast<T>(std::cos(omega / 2)));
    twiddle_sin_.push_back(static_cast<T>(std::sin(omega / 2)));
  }
}

template <class T>
void SpectralFilter<T>::apply(std::span<const T> gains, std::span<const T> in, std::span<T> out) const {
  const Extent plane = transform_.plane();
  const auto change = [&](std::size_t kx, std::complex<T>* column, std::complex<T>* scratch) {
    with_widest_vectors([&, n = plane.rows, scale = T{1} / static_cast<T>(plane.size())](auto /*width*/) {
      const T* own = &gains[kx * n];
      if (basis_ == Basis::fourier) {
        for (std::size_t l = 0; l < n; ++l) column[l] *= scale * own[l];
        return;
      }
      const T* mirror = &gains[(plane.columns - kx) % plane.columns * n];
      const CosineColumn<T> cosine{n, twiddle_cos_.data(), twiddle_sin_.data(),
                                   std::complex<T>(std::polar(1.0, -frequencies_.horizontal[kx] / 2))};
      auto* parts = reinterpret_cast<T*>(scratch);
      cosine.unfold(reinterpret_cast<T*>(column), parts);
      for (std::size_t l = 0; l < n; ++l) parts[l] *= scale / 2 * own[l];
      for (std::size_t l = 0; l < n; ++l) parts[n + 1 + l] *= scale / 2 * mirror[l];
      cosine.fold(parts, reinterpret_cast<T*>(column));
    });
  };
  transform_.run(in, window_, change, out, window_);
}

template <class T>
Buffer<T> SpectralFilter<T>::cosine_coefficients(std::span<const T> in) const {
  const Extent plane = transform_.plane();
  const std::size_t n = plane.rows;
  Buffer<T> coefficients(plane.size());
  const auto record = [&](std::size_t kx, std::complex<T>* column, std::complex<T>* scratch) {
    const CosineColumn<T> cosine{n, twiddle_cos_.data(), twiddle_sin_.data(),
                                 std::complex<T>(std::polar(1.0, -frequencies_.horizontal[kx] / 2))};
    auto* parts = reinterpret_cast<T*>(scratch);
    cosine.unfold(reinterpret_cast<T*>(column), parts);
    const auto scale = static_cast<T>(std::sqrt((kx == 0 ? 0.5 : 1.0) / static_cast<double>(plane.size())));
    for (std::size_t l = 0; l < n; ++l) {
      const T unit = l == 0 ? scale / std::numbers::sqrt2_v<T> : scale;
      if (kx > 0) coefficients[(plane.columns - kx) * n + l] = -unit * parts[n + 1 + l];
      coefficients[kx * n + l] = unit * parts[l];
    }
  };
  transform_.run(in, window_, record, {}, window_);
  return coefficients;
}

template class SpectralFilter<float>;
template class SpectralFilter<double>;

}  // namespace backsolve::numeric
