#pragma once

#include <cstddef>
#include <vector>

namespace backsolve::numeric {

/// The filters that take a signal straight to one level of the undecimated Daubechies-3 transform. They form a tight
/// frame: the squared gains of all details and the last smooth part add up to one.
struct WaveletLevel {
  std::vector<double> smooth;
  std::vector<double> detail;
};

/// The finest level first.
std::vector<WaveletLevel> undecimated_wavelet(std::size_t levels);

}  // namespace backsolve::numeric
