#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/core/variable.hpp>

#include <cstdint>

namespace backsolve::acoustic {

enum class Taper : std::uint8_t { hann, hamming, blackman, rectangular };
inline const Names taper_names{"hann", "hamming", "blackman", "rectangular"};

struct WelchOptions {
  std::size_t block = 1024;
  double overlap = 0.5;
  Taper taper = Taper::hann;

  [[nodiscard]] std::size_t hop() const;
  /// Whole blocks only. Fails if there is none.
  [[nodiscard]] std::size_t block_count(std::size_t samples) const;
};

/// C(m, n) = 2 / (B·Σw²·K) · Σ X_m·conj(X_n) over K blocks of B samples under the symmetric window w: the mean square
/// pressure per line. The lines at 0 and at Nyquist are not doubled.
///
/// `recording` is (time, channel), and is streamed. The result is complex64 (line, m, n), for the given indices of the
/// Fourier transform, and only its lower triangles m >= n are filled.
Array cross_spectra(const Variable& recording, const WelchOptions& options, const std::vector<std::size_t>& lines,
                    const Report& report);

}  // namespace backsolve::acoustic
