#include <backsolve/numeric/wavelet.hpp>

#include <cmath>

namespace backsolve::numeric {
namespace {

/// `signal` convolved with `taps` that are spread `spacing` apart.
std::vector<double> convolve_spread(const std::vector<double>& signal, const std::vector<double>& taps,
                                    std::size_t spacing) {
  std::vector<double> result(signal.size() + (taps.size() - 1) * spacing);
  for (std::size_t i = 0; i < signal.size(); ++i) {
    for (std::size_t k = 0; k < taps.size(); ++k) result[i + k * spacing] += signal[i] * taps[k];
  }
  return result;
}

}  // namespace

std::vector<WaveletLevel> undecimated_wavelet(std::size_t levels) {
  const double a = std::sqrt(10.0);
  const double b = std::sqrt(5 + 2 * a);
  std::vector<double> low{1 + a + b, 5 + a + 3 * b, 10 - 2 * a + 2 * b, 10 - 2 * a - 2 * b, 5 + a - 3 * b, 1 + a - b};
  for (double& tap : low) tap /= 32;
  std::vector<double> high(low.rbegin(), low.rend());
  for (std::size_t k = 1; k < high.size(); k += 2) high[k] = -high[k];

  std::vector<WaveletLevel> result;
  std::vector<double> smooth{1};
  for (std::size_t level = 0, spacing = 1; level < levels; ++level, spacing *= 2) {
    result.push_back({convolve_spread(smooth, low, spacing), convolve_spread(smooth, high, spacing)});
    smooth = result.back().smooth;
  }
  return result;
}

}  // namespace backsolve::numeric
