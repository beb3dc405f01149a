#include <backsolve/acoustic/block_transform.hpp>
#include <backsolve/acoustic/delays.hpp>
#include <backsolve/acoustic/time_domain.hpp>

namespace backsolve::acoustic {
namespace {

/// Points side by side for vector code.
struct Lanes {
  explicit Lanes(std::size_t count) : x(count), y(count), z(count) {}
  void set(std::size_t lane, const Point& point) {
    x[lane] = static_cast<float>(point[0]);
    y[lane] = static_cast<float>(point[1]);
    z[lane] = static_cast<float>(point[2]);
  }
  Buffer<float> x;
  Buffer<float> y;
  Buffer<float> z;
};

/// Maps a hop at a time. The channels are filtered and made so fine that the nearest value serves, and the focused
/// signals need only be sampled for the highest line.
class RotatingFocus {
 public:
  static constexpr std::size_t tile = 16;

  RotatingFocus(const Measurement& measurement, const Points& points, const Rotation& rotation,
                const numeric::WelchOptions& welch, std::size_t highest_line)
      : measurement_(measurement),
        rotation_(rotation),
        reach_(reach_of(measurement, points, rotation)),
        places_(round_up(points.size(), tile)),
        to_origin_(places_.x.size()) {
    const MicrophoneArray& array = measurement.array;
    double mach = 0;
    for (std::size_t p = 0; p < to_origin_.size(); ++p) {
      const Point& point = points[std::min(p, points.size() - 1)];
      const double path = array.travel(point, {});
      to_origin_[p] = static_cast<float>(path);
      places_.set(p, rotation.at(point, -path / array.sound_speed));
      mach = std::max(mach, rotation.speed_at(rotation.radius(point)) / array.sound_speed);
    }
    // In turns a sample, with room for the window's skirt and for the Doppler shift.
    const double highest = static_cast<double>(highest_line + 3) / static_cast<double>(welch.block);
    const double passed = highest / (1 - mach);
    const auto stopped = [&](std::size_t step) { return (1 / static_cast<double>(step) - highest) / (1 + mach); };
    while (welch.block % (2 * step_) == 0 && welch.hop() % (2 * step_) == 0 && welch.block >= 64 * step_ &&
           stopped(2 * step_) > 1.3 * passed)
      step_ *= 2;
    const double cutoff = std::min(0.5, (passed + stopped(step_)) / 2);
    sinc_.emplace(static_cast<std::size_t>(2.75 / std::max(cutoff - passed, 0.1 * cutoff)),
                  static_cast<std::size_t>(std::ceil(32 * std::min(passed, 0.5))), cutoff);
  }

  [[nodiscard]] std::size_t step() const { return step_; }
  [[nodiscard]] std::size_t tiles() const { return to_origin_.size() / tile; }

  /// For the input's samples from `first` on.
  void prepare(std::size_t first, std::size_t count) {
    const Interpolator& sinc = *sinc_;
    const std::size_t length = count + 2 * reach_;
    const Array padded = padded_channels(measurement_, first, reach_ + sinc.lead, length + sinc.length);
    first_ = first;
    fine_ = Array(Type::float32, {padded.shape()[0], length * sinc.phases});
    parallel_tasks(padded.shape()[0], [&](std::size_t m) {
      Buffer<float> sums(length);
      float* out = fine_.rows(m, 1).values<float>().data();
      for (std::size_t phase = 0; phase < sinc.phases; ++phase) {
        std::ranges::fill(sums, 0);
        with_widest_vectors([&, in = padded.rows(m, 1).values<float>().data(), to = sums.data()](auto /*width*/) {
          for (std::size_t k = 0; k < sinc.length; k += 4) {
            const float* tap = &sinc.taps[phase * sinc.length + k];
#pragma omp simd
            for (std::size_t n = 0; n < length; ++n)
              to[n] += tap[0] * in[n + k] + tap[1] * in[n + k + 1] + tap[2] * in[n + k + 2] + tap[3] * in[n + k + 3];
          }
        });
        for (std::size_t n = 0; n < length; ++n) out[n * sinc.phases + phase] = sums[n];
      }
    });
  }

  /// (time, point) of one tile, every `step` samples.
  void focus(std::size_t index, std::size_t count, float* out) const {
    const MicrophoneArray& array = measurement_.array;
    const Recording& recording = *measurement_.recording;
    const auto per_metre = static_cast<float>(recording.rate / array.sound_speed * static_cast<double>(sinc_->phases));
    const float* fine = fine_.values<float>().data();
    const std::size_t stride = fine_.shape()[1];
    const std::size_t channels = array.microphones.size();
    const std::array mach{static_cast<float>(array.mach[0]), static_cast<float>(array.mach[1]),
                          static_cast<float>(array.mach[2])};
    Buffer<float> weights(channels * tile);
    Buffer<std::int32_t> positions(channels * tile);
    with_widest_vectors([&](auto /*width*/) {
      const float* to_origin = &to_origin_[index * tile];
      const float* z = &places_.z[index * tile];
      for (std::size_t n = 0; n < count; ++n, out += tile) {
        const std::complex<float> turn(
            rotation_.turn(recording.start + static_cast<double>(first_ + n * step_) / recording.rate));
        const std::complex<float> hub(std::complex(rotation_.hub[0], rotation_.hub[1]));
        std::array<float, tile> x;
        std::array<float, tile> y;
        std::array<float, tile> energy{};
        for (std::size_t p = 0; p < tile; ++p) {
          const std::complex<float> now =
              hub + turn * (std::complex(places_.x[index * tile + p], places_.y[index * tile + p]) - hub);
          x[p] = now.real();
          y[p] = now.imag();
        }
        const float middle = static_cast<float>((reach_ + n * step_) * sinc_->phases) + 0.5F;
        for (std::size_t m = 0; m < channels; ++m) {
          const std::array at{static_cast<float>(array.microphones[m][0]), static_cast<float>(array.microphones[m][1]),
                              static_cast<float>(array.microphones[m][2])};
          float* weight = &weights[m * tile];
          std::int32_t* position = &positions[m * tile];
#pragma omp simd
          for (std::size_t p = 0; p < tile; ++p) {
            const float path = travel(x[p] - at[0], y[p] - at[1], z[p] - at[2], mach);
            weight[p] = to_origin[p] / path;
            energy[p] += weight[p] * weight[p];
            position[p] = static_cast<std::int32_t>(middle + (path - to_origin[p]) * per_metre);
          }
        }
        std::array<float, tile> sums{};
        for (std::size_t m = 0; m < channels; ++m) {
          const float* own = fine + m * stride;
#pragma omp simd
          for (std::size_t p = 0; p < tile; ++p) sums[p] += weights[m * tile + p] * own[positions[m * tile + p]];
        }
        for (std::size_t p = 0; p < tile; ++p) out[p] = sums[p] / energy[p];
      }
    });
  }

 private:
  const Measurement& measurement_;
  Rotation rotation_;
  std::size_t reach_;
  Lanes places_;  // when what reaches the origin at time zero set out
  Buffer<float> to_origin_;
  std::size_t step_ = 1;
  std::optional<Interpolator> sinc_;
  std::size_t first_ = 0;
  Array fine_;
};

}  // namespace

Array rotating_maps(const Measurement& measurement, const Recording& part, const Points& points,
                    const Rotation& rotation, const numeric::WelchOptions& welch, const Indices& lines,
                    const Report& report) {
  constexpr std::size_t tile = RotatingFocus::tile;
  RotatingFocus focus(measurement, points, rotation, welch, std::ranges::max(lines));
  numeric::WelchOptions coarse = welch;
  coarse.block /= focus.step();
  const BlockTransform transform(coarse, tile, lines);
  const std::size_t blocks = welch.block_count(part.samples.rows());
  const auto start = static_cast<std::size_t>(std::llround((part.start - measurement.recording->start) * part.rate));
  const Array signals(Type::float32, {focus.tiles(), coarse.block, tile});
  Array maps(Type::float32, {lines.size(), points.size()});
  const std::span<float> powers = maps.values<float>();
  std::ranges::fill(powers, 0);
  for (std::size_t block = 0; block < blocks; ++block) {
    const std::size_t fresh = block == 0 ? welch.block : welch.hop();
    focus.prepare(start + block * welch.hop() + welch.block - fresh, fresh);
    parallel_ranges(focus.tiles(), 1, [&](Range range) {
      Buffer<std::complex<float>> spectra(lines.size() * tile + 1);
      for (std::size_t t = range.begin; t < range.end; ++t) {
        const std::span<float> own = signals.rows(t, 1).values<float>();
        const std::size_t added = fresh / focus.step() * tile;
        std::shift_left(own.begin(), own.end(), static_cast<std::ptrdiff_t>(added));
        focus.focus(t, fresh / focus.step(), &own[own.size() - added]);
        transform.run(own.data(), spectra.data(), tile);
        for (std::size_t l = 0; l < lines.size(); ++l) {
          const auto scale = static_cast<float>(transform.power_scale(l) / static_cast<double>(blocks));
          for (std::size_t p = t * tile; p < std::min(points.size(), (t + 1) * tile); ++p)
            powers[l * points.size() + p] += scale * std::norm(spectra[l * tile + p % tile]);
        }
      }
    });
    report.progress(block, blocks);
  }
  return maps;
}

}  // namespace backsolve::acoustic
