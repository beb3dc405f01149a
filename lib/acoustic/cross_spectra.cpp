#include <backsolve/acoustic/cross_spectra.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/numeric/fft.hpp>
#include <backsolve/numeric/gram.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <cmath>

namespace backsolve::acoustic {
namespace {

using Complex = std::complex<float>;

Buffer<float> window_of(const WelchOptions& options) {
  constexpr std::array<std::array<double, 3>, 4> cosine_weights{
      {{0.5, 0.5, 0}, {0.54, 0.46, 0}, {0.42, 0.5, 0.08}, {1, 0, 0}}};
  const auto& [a0, a1, a2] = cosine_weights.at(static_cast<std::size_t>(options.taper));
  Buffer<float> window(options.block);
  for (std::size_t i = 0; i < window.size(); ++i) {
    const double angle = 2 * pi * static_cast<double>(i) / static_cast<double>(window.size() - 1);
    window[i] = static_cast<float>(a0 - a1 * std::cos(angle) + a2 * std::cos(2 * angle));
  }
  return window;
}

/// Transforms blocks two channels at a time, as the real and imaginary parts of one signal.
class BlockTransform {
 public:
  BlockTransform(const WelchOptions& options, std::size_t channels, std::vector<std::size_t> lines)
      : window_(window_of(options)), fft_(options.block), channels_(channels), lines_(std::move(lines)) {}

  [[nodiscard]] double window_energy() const { return numeric::dot(window_, window_); }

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
  numeric::ComplexFft<float> fft_;
  std::size_t channels_;
  std::vector<std::size_t> lines_;
};

}  // namespace

std::size_t WelchOptions::hop() const {
  return std::max<std::size_t>(1, static_cast<std::size_t>(std::lround(static_cast<double>(block) * (1 - overlap))));
}

std::size_t WelchOptions::block_count(std::size_t samples) const {
  if (samples < block)
    fail("the recording has {}, fewer than a block of {}; lower --block", counted(samples, "sample"), block);
  return (samples - block) / hop() + 1;
}

Array cross_spectra(const Variable& recording, const WelchOptions& options, const std::vector<std::size_t>& lines,
                    const Report& report) {
  const std::size_t channels = recording.shape[1];
  const std::size_t blocks = options.block_count(recording.rows());
  const std::size_t hop = options.hop();
  const BlockTransform transform(options, channels, lines);
  const double scale = 2 / (static_cast<double>(options.block * blocks) * transform.window_energy()) / 4;

  Array matrices(Type::complex64, {lines.size(), channels, channels});
  const auto sums = matrices.values<Complex>();
  std::ranges::fill(sums, 0);
  const std::size_t batch = std::clamp<std::size_t>(recording.slab_rows() / hop, 2, 256);
  const std::size_t block_stride = round_up(channels, numeric::gram_padding);
  const std::size_t line_stride = batch * block_stride + numeric::square_side;
  const Array spectra(Type::complex64, {lines.size(), line_stride});
  std::ranges::fill(spectra.values<Complex>(), 0);
  const auto read_batch = [&](std::size_t first) {
    const std::size_t count = std::min(batch, blocks - first);
    return recording.read(first * hop, (count - 1) * hop + options.block).as(Type::float32);
  };

  Array samples = read_batch(0);
  for (std::size_t first = 0; first < blocks; first += batch) {
    const std::size_t count = std::min(batch, blocks - first);
    Array following;
    parallel_tasks(count + 1, [&](std::size_t task) {
      if (task == 0 && first + batch < blocks) following = read_batch(first + batch);
      if (task == 0) return;
      transform.run(samples.values<float>().data() + (task - 1) * hop * channels,
                    spectra.values<Complex>().data() + (task - 1) * block_stride, line_stride);
    });
    parallel_tasks(lines.size(), [&](std::size_t l) {
      const bool one_sided = lines[l] == 0 || 2 * lines[l] == options.block;
      numeric::add_gram(spectra.values<Complex>().data() + l * line_stride, count, channels,
                        static_cast<float>(one_sided ? scale / 2 : scale), &sums[l * channels * channels]);
    });
    // A bad sample spoils every line of its channel, so the first line tells when to look for one.
    for (std::size_t m = 0; m < channels; ++m) {
      if (std::isfinite(sums[m * channels + m].real())) continue;
      require_finite(recording, first * hop, samples);
      fail("the samples are too large for single precision");
    }
    samples = following;
    report.progress(first + count, blocks + 1);
  }
  const std::size_t used = (blocks - 1) * hop + options.block;
  require_finite(recording, used, recording.read(used, recording.rows() - used));
  return matrices;
}

}  // namespace backsolve::acoustic
