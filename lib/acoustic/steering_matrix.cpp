#include <backsolve/acoustic/steering_matrix.hpp>
#include <backsolve/core/number.hpp>

namespace backsolve::acoustic {

SteeringMatrix::SteeringMatrix(const Beamformer& beamformer, std::span<const Point> points, double frequency)
    : beamformer_(beamformer),
      parts_(Type::float32, {ceil_div(points.size(), tile_width), 2, beamformer.channels(), tile_width}) {
  const std::size_t half = beamformer.channels() * tile_width;
  parallel_ranges(points.size(), tile_width, [&, all = parts_.values<float>().data()](Range range) {
    SteeringTile tile(beamformer, Role::focus, beamformer.channels(), tile_width);
    for (std::size_t first = range.begin; first < range.end; first += tile_width) {
      tile.place(points.subspan(first, std::min(tile_width, range.end - first)));
      float* own = all + first / tile_width * 2 * half;
      with_widest_vectors([&](auto /*width*/) { tile.vectors(frequency, own, own + half); });
    }
  });
}

void SteeringMatrix::add_map(const ChannelVector& v, double factor, std::span<float> map) const {
  const std::size_t channels = beamformer_.channels();
  std::vector<std::array<float, 3>> terms(channels);
  std::ranges::transform(v, terms.begin(), [&](std::complex<double> value) {
    return std::array{static_cast<float>(value.real()), static_cast<float>(value.imag()),
                      beamformer_.diagonal_removed ? static_cast<float>(std::norm(value)) : 0};
  });
  const auto scale = static_cast<float>(factor * beamformer_.gain());
  parallel_ranges(map.size(), 64 * tile_width, [&, all = parts_.values<float>().data()](Range range) {
    with_widest_vectors([&](auto width) {
      using P = Pack<float, decltype(width)>;
      constexpr std::size_t lanes = sizeof(P) / sizeof(float);
      for (std::size_t first = range.begin; first < range.end; first += 2 * lanes) {
        const float* own = all + first / tile_width * 2 * channels * tile_width + first % tile_width;
        P sums[2][5] = {};  // of x·vr, y·vi, x·vi, y·vr, and the diagonal
        for (const auto& [real, imaginary, power] : terms) {
#pragma GCC unroll 2
          for (std::size_t p = 0; p < 2; ++p) {
            P x;
            P y;
            load(x, own + p * lanes);
            load(y, own + channels * tile_width + p * lanes);
            sums[p][0] += x * real;
            sums[p][1] += y * imaginary;
            sums[p][2] += x * imaginary;
            sums[p][3] += y * real;
            sums[p][4] += (x * x + y * y) * power;
          }
          own += tile_width;
        }
        std::array<float, 2 * lanes> values;
#pragma GCC unroll 2
        for (std::size_t p = 0; p < 2; ++p) {
          const P real = sums[p][0] + sums[p][1];
          const P imaginary = sums[p][2] - sums[p][3];
          store(P(scale * (real * real + imaginary * imaginary - sums[p][4])), &values[p * lanes]);
        }
        for (std::size_t i = 0; i < std::min(2 * lanes, range.end - first); ++i) map[first + i] += values[i];
      }
    });
  });
}

}  // namespace backsolve::acoustic
