#pragma once

#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/numeric/fft.hpp>
#include <backsolve/numeric/vector_math.hpp>
#include <backsolve/numeric/welch.hpp>

namespace backsolve::acoustic {

/// Transforms blocks two channels at a time, as the real and imaginary parts of one signal.
class BlockTransform {
 public:
  using Complex = std::complex<float>;

  BlockTransform(const numeric::WelchOptions& options, std::size_t channels, std::vector<std::size_t> lines)
      : window_(options.block), fft_(options.block), channels_(channels), lines_(std::move(lines)) {
    std::ranges::copy(numeric::window(options.taper, options.block, false), window_.begin());
    window_energy_ = numeric::dot(window_, window_);
  }

  /// From the square of what `run` gives for a line to its share of the mean square. Those at 0 and at Nyquist are not
  /// doubled.
  [[nodiscard]] double power_scale(std::size_t l) const {
    return (lines_[l] == 0 || 2 * lines_[l] == window_.size() ? 0.25 : 0.5) /
           (static_cast<double>(window_.size()) * window_energy_);
  }

  /// Writes twice conj(X) of line l and channel m to spectra[l * line_stride + m], which has room for one more
  /// channel.
  void run(const float* samples, Complex* spectra, std::size_t line_stride) const {
    constexpr std::size_t group = numeric::square_side;  // pairs of channels that fill a cache line
    const std::size_t size = window_.size();
    const std::size_t stride = round_up(size, group) + group;
    thread_local Buffer<Complex> work;
    work.resize(2 * group * stride);
    Complex* const signals = work.data();
    Complex* const transforms = signals + group * stride;
    with_widest_vectors([&](auto /*width*/) {
      for (std::size_t first = 0; first < channels_; first += 2 * group) {
        const std::size_t count = std::min(2 * group, channels_ - first);
        gather(samples + first, count, signals, stride);
        for (std::size_t pair = 0; 2 * pair < count; ++pair)
          fft_.forward(signals + pair * stride, transforms + pair * stride);
        for (std::size_t l = 0; l < lines_.size(); ++l) {
          const std::size_t opposite = lines_[l] == 0 ? 0 : size - lines_[l];
          Complex* out = spectra + l * line_stride + first;
          for (std::size_t pair = 0; 2 * pair < count; ++pair) {
            const Complex a = transforms[pair * stride + lines_[l]];
            const Complex b = transforms[pair * stride + opposite];
            out[2 * pair] = {a.real() + b.real(), b.imag() - a.imag()};
            out[2 * pair + 1] = {a.imag() + b.imag(), a.real() - b.real()};
          }
        }
      }
    });
  }

 private:
  [[gnu::always_inline]] void gather(const float* samples, std::size_t count, Complex* signals,
                                     std::size_t stride) const {
    constexpr std::size_t side = numeric::square_side;
    std::array<float, side * 2 * side> tile{};  // (time, channel)
    for (std::size_t start = 0; start < window_.size(); start += side) {
      const bool whole = count == 2 * side && start + side <= window_.size();
      for (std::size_t t = 0; t < side; ++t) {
        const float* row = samples + (start + t) * channels_;
        if (whole) {
          for (std::size_t m = 0; m < 2 * side; ++m) tile[t * 2 * side + m] = window_[start + t] * row[m];
        } else if (start + t < window_.size()) {
          for (std::size_t m = 0; m < count; ++m) tile[t * 2 * side + m] = window_[start + t] * row[m];
        }
      }
      numeric::transpose_square(reinterpret_cast<const Complex*>(tile.data()), side, signals + start, stride);
    }
  }

  Buffer<float> window_;
  double window_energy_;
  numeric::ComplexFft<float> fft_;
  std::size_t channels_;
  std::vector<std::size_t> lines_;
};

}  // namespace backsolve::acoustic
