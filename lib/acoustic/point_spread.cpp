#include <backsolve/acoustic/point_spread.hpp>
#include <backsolve/acoustic/quadratic_maps.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/numeric/dense.hpp>

namespace backsolve::acoustic {
namespace {

using Rows = numeric::MatrixView<float>;
constexpr std::size_t tile_width = 128;

/// Σ weight · v vᴴ over the points, through the real product of Z = [x; y] with itself.
Buffer<std::complex<float>> outer_sum(const Beamformer& beamformer, Role role, std::span<const Point> points,
                                      std::span<const float> weights, double frequency) {
  const std::size_t channels = beamformer.channels();
  const std::size_t side = 2 * channels;
  std::vector<Buffer<float>> parts(thread_count(), Buffer<float>(side * side));
  parallel_ranges(points.size(), tile_width, [&](Range range) {
    SteeringTile tile(beamformer, role, channels, tile_width);
    Buffer<float> plain(side * tile_width);
    Buffer<float> weighted(plain.size());
    for (std::size_t first = range.begin; first < range.end; first += tile_width) {
      const std::size_t count = std::min(tile_width, range.end - first);
      tile.place(points.subspan(first, count));
      with_widest_vectors([&](auto /*width*/) {
        tile.vectors(frequency, plain.data(), &plain[channels * tile_width]);
        for (std::size_t row = 0; row < plain.size(); row += tile_width) {
          for (std::size_t p = 0; p < count; ++p) weighted[row + p] = weights[first + p] * plain[row + p];
        }
      });
      // Of [xx xy; yx yy], the first rows are needed whole, and then yy.
      const Rows all{plain.data(), side, count, tile_width};
      const Rows imaginary{&plain[channels * tile_width], channels, count, tile_width};
      float* sums = parts[range.part].data();
      numeric::multiply(Rows{weighted.data(), channels, count, tile_width}, all.transposed(),
                        Rows{sums, channels, side}, 1, 1);
      numeric::multiply(Rows{&weighted[channels * tile_width], channels, count, tile_width}, imaginary.transposed(),
                        Rows{sums, channels, channels, side}, 1, 1);
    }
  });
  Buffer<std::complex<float>> matrix(channels * channels);
  for (const Buffer<float>& sums : parts) {
    for (std::size_t m = 0; m < channels; ++m) {
      for (std::size_t n = 0; n <= m; ++n) {
        matrix[m * channels + n] +=
            std::complex(sums[m * side + n], sums[n * side + channels + m] - sums[m * side + channels + n]);
      }
    }
  }
  return matrix;
}

}  // namespace

void PointSpread::spread(std::span<const float> weights, Role from, Role to, std::span<float> map) const {
  Points active;
  std::vector<float> shares;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    active.push_back((from == Role::source ? sources_ : focus_)[i]);
    shares.push_back(weights[i]);
  }
  quadratic_maps(beamformer_, to, to == Role::source ? sources_ : focus_, {&frequency_, 1},
                 outer_sum(beamformer_, from, active, shares, frequency_), map);
}

void PointSpread::columns(std::span<const std::size_t> indices, std::span<float> result) const {
  const std::size_t channels = beamformer_.channels();
  const std::size_t count = indices.size();
  Points chosen;
  for (const std::size_t index : indices) chosen.push_back(sources_[index]);
  SteeringTile sources(beamformer_, Role::source, channels, count);
  sources.place(chosen);
  Buffer<float> source_powers = sources.sizes();
  for (float& value : source_powers) value *= value;
  const auto gain = static_cast<float>(beamformer_.gain());

  // With a = u + iw, the real and imaginary parts of hᴴa are [u; w]ᵀ[x; y] and [w; −u]ᵀ[x; y].
  Buffer<float> parts(3 * channels * count);
  sources.vectors(frequency_, parts.data(), &parts[channels * count]);
  std::transform(parts.data(), &parts[channels * count], &parts[2 * channels * count], std::negate<>());
  parallel_ranges(focus_.size(), tile_width, [&](Range range) {
    SteeringTile tile(beamformer_, Role::focus, channels, tile_width);
    Buffer<float> focus(2 * channels * tile_width);
    Buffer<float> products(2 * count * tile_width);
    for (std::size_t first = range.begin; first < range.end; first += tile_width) {
      const std::size_t width = std::min(tile_width, range.end - first);
      tile.place(focus_.subspan(first, width));
      with_widest_vectors(
          [&](auto /*width*/) { tile.vectors(frequency_, focus.data(), &focus[channels * tile_width]); });
      for (std::size_t part = 0; part < 2; ++part) {
        numeric::multiply(Rows{&parts[part * channels * count], 2 * channels, count}.transposed(),
                          Rows{focus.data(), 2 * channels, width, tile_width},
                          Rows{&products[part * count * tile_width], count, width, tile_width});
      }
      const Rows out{&result[first], count, width, focus_.size()};
      for (std::size_t k = 0; k < count; ++k) {
        for (std::size_t p = 0; p < width; ++p) {
          out.data[k * out.stride + p] =
              gain * (square(products[k * tile_width + p]) + square(products[(count + k) * tile_width + p]));
        }
      }
      if (!beamformer_.diagonal_removed) continue;
      std::ranges::transform(tile.sizes(), focus.begin(), square<float>);
      numeric::multiply(Rows{source_powers.data(), channels, count}.transposed(),
                        Rows{focus.data(), channels, width, tile_width}, out, -gain, 1);
    }
  });
}

}  // namespace backsolve::acoustic
