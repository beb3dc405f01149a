#pragma once

#include <backsolve/acoustic/channel_health.hpp>
#include <backsolve/numeric/welch.hpp>

namespace backsolve::acoustic {

/// C(m, n) = 2 / (B·Σw²·K) · Σ X_m·conj(X_n) over K blocks of B samples under the symmetric window w: the mean square
/// pressure per line. The lines at 0 and at Nyquist are not doubled.
///
/// `recording` is (time, channel), and is streamed. The result is complex64 (line, m, n), for the given indices of the
/// Fourier transform, and only its lower triangles m >= n are filled. `health`, if there is one, sees the samples on
/// the way.
Array cross_spectra(const Variable& recording, const numeric::WelchOptions& options, const Indices& lines,
                    ChannelHealth* health, const Report& report);

}  // namespace backsolve::acoustic
