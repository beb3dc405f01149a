#pragma once

#include <backsolve/core/memory.hpp>
#include <backsolve/numeric/fft.hpp>
#include <backsolve/vibration/options.hpp>

#include <mutex>

namespace backsolve::vibration {

/// The Fourier transform of a whole signal less its mean, from which filtered analytic signals come.
class BandSignals {
 public:
  /// At least `padding` zeros keep the ends from meeting. They fade over `fading` samples.
  BandSignals(const Signal& signal, std::size_t padding, std::size_t fading);

  /// The largest power of two at which samples are still `oversampling` times as dense as a band of this width needs.
  [[nodiscard]] std::size_t largest_step(double width, double oversampling) const;
  /// The squared size of the analytic signal within a band, through `gain(frequency)`, every `step` samples. A tone
  /// gives the square of its amplitude times its gain. Any thread may call it.
  [[nodiscard]] Buffer<float> powers(Interval band, const std::function<float(double)>& gain, std::size_t step) const;
  /// Those are in units of this, so that single precision holds them.
  [[nodiscard]] double unit() const { return unit_; }

 private:
  const numeric::ComplexFft<float>& transform(std::size_t size) const;

  std::size_t count_;
  double rate_;
  double unit_ = 1;
  Buffer<std::complex<float>> spectrum_;
  mutable std::mutex lock_;
  mutable std::map<std::size_t, numeric::ComplexFft<float>> transforms_;
};

}  // namespace backsolve::vibration
