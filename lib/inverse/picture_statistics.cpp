#include <backsolve/core/number.hpp>
#include <backsolve/inverse/picture_statistics.hpp>

#include <bit>
#include <cmath>
#include <numeric>

namespace backsolve::inverse {
namespace {

/// A float's leading bits are its logarithm, here in quarters of an octave.
constexpr unsigned pool_shift = 21;
constexpr std::size_t pool_count = std::size_t{1} << (31 - pool_shift);

std::uint16_t pool_of(float ratio) {
  return static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(ratio) >> pool_shift);
}
double ratio_of(std::uint32_t pool) { return std::bit_cast<float>((2 * pool + 1) << (pool_shift - 1)); }

template <class T>
double high_frequency_spread(const numeric::Frequencies& frequencies, const Buffer<T>& coefficients) {
  const std::size_t rows = frequencies.vertical.size();
  const std::size_t stride = 1 + coefficients.size() / 40000;  // a sample is enough
  std::vector<double> sizes;
  for (std::size_t i = 0; i < coefficients.size(); i += stride) {
    const bool high =
        frequencies.horizontal[i / rows] > 0.6 * pi && (rows == 1 || frequencies.vertical[i % rows] > 0.6 * pi);
    if (high) sizes.push_back(std::abs(coefficients[i]));
  }
  constexpr double median_of_normal = 0.6744897501960817;
  return sizes.empty() ? 0 : quantile(std::move(sizes), 0.5) / median_of_normal;
}

}  // namespace

template <class T>
PictureAnalyser<T>::PictureAnalyser(const LinearOperator<T>& forward, const Optics& optics)
    : transform_(optics.picture(), optics.picture(), numeric::Basis::cosine), members_(pool_count), power_(pool_count) {
  numeric::Frequencies in_scene = transform_.frequencies();
  const auto curvatures = [&](std::vector<double>& frequencies) {
    std::vector<double> values;
    values.reserve(frequencies.size());
    for (double& omega : frequencies)
      values.push_back(2 - 2 * std::cos(omega /= static_cast<double>(optics.decimation)));
    return values;
  };
  const std::vector<double> vertical = curvatures(in_scene.vertical);
  const std::vector<double> horizontal = curvatures(in_scene.horizontal);
  Buffer<T> power(in_scene.size());
  forward.add_power_response(in_scene, power);
  for (double& omega : in_scene.vertical) omega = -omega;
  forward.add_power_response(in_scene, power);
  pools_.reserve(power.size());
  for (const double across : horizontal) {
    for (const double down : vertical) {
      const double gain = square(static_cast<double>(optics.decimation)) * power[pools_.size()] / 2 + 1e-20;
      pools_.push_back(
          pool_of(static_cast<float>(square((across + down) * static_cast<double>(optics.decimation)) / gain)));
      members_[pools_.back()] += 1;
      power_[pools_.back()] += gain;
    }
  }
}

template <class T>
PictureStatistics PictureAnalyser<T>::analyse(std::span<const T> picture) const {
  const Buffer<T> coefficients = transform_.cosine_coefficients(picture);
  std::vector<double> energy(pool_count);
  for (std::size_t i = 0; i < coefficients.size(); ++i) energy[pools_[i]] += square(double{coefficients[i]});
  PictureStatistics statistics{high_frequency_spread(transform_.frequencies(), coefficients), 1};
  double best = infinity;
  for (int half_octave = 24; half_octave >= -36; --half_octave) {
    const double weight = std::exp2(half_octave / 2.0);
    double residual = 0;
    double freedom = 0;
    for (std::uint32_t pool = 1; pool < pool_count; ++pool) {
      if (members_[pool] == 0) continue;
      const double removed = 1 - 1 / (1 + weight * ratio_of(pool));
      residual += square(removed) * energy[pool];
      freedom += removed * members_[pool];
    }
    if (residual < best * square(freedom)) {
      best = residual / square(freedom);
      statistics.laplacian_weight = weight;
    }
  }
  distrust_excess(energy, statistics);
  return statistics;
}

/// No scene's spectrum keeps rising with frequency. If the picture's does once the blur is divided out, then the blur
/// is overstated or the noise is not white, and cross-validation would amplify the excess a thousandfold. Nothing
/// beyond the turning point is then trusted.
template <class T>
void PictureAnalyser<T>::distrust_excess(const std::vector<double>& energy, PictureStatistics& statistics) const {
  constexpr std::size_t band = 6;  // pools
  constexpr double strong_blur = 0.1;
  double previous = infinity;
  double lowest = infinity;
  int rises = 0;
  PictureStatistics at_turn;
  for (std::size_t first = 0; first + band <= pool_count; first += band) {
    const auto sum = [&](const std::vector<double>& values) {
      return std::reduce(&values[first], &values[first] + band);
    };
    const double count = sum(members_);
    if (count < 20 || sum(power_) > strong_blur * count) continue;
    const double excess = sum(energy) - count * square(statistics.noise);
    if (excess < count * square(statistics.noise)) return;
    const double scene = excess / sum(power_);
    rises = scene > std::exchange(previous, scene) ? rises + 1 : 0;
    if (rises == 0) lowest = scene;
    if (rises == 0) at_turn = {std::sqrt(sum(energy) / count), 4 / ratio_of(static_cast<std::uint32_t>(first)), true};
    if (rises < 3 || scene < 4 * lowest) continue;
    if (at_turn.laplacian_weight > statistics.laplacian_weight) statistics = at_turn;
    return;
  }
}

template class PictureAnalyser<float>;
template class PictureAnalyser<double>;

}  // namespace backsolve::inverse
