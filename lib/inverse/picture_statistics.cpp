#include <backsolve/core/number.hpp>
#include <backsolve/inverse/imaging.hpp>
#include <backsolve/inverse/picture_statistics.hpp>
#include <backsolve/inverse/taper.hpp>
#include <backsolve/numeric/vector_math.hpp>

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

/// The sum of `term(i)` in each pool. Neighbours mostly share a pool, so four copies keep their additions independent.
template <class Term>
std::vector<double> pooled(const std::vector<std::uint16_t>& pools, const Term& term) {
  constexpr std::size_t copies = 4;
  const auto sums = parallel_sums(pools.size(), 4 * element_grain, [&](Range range) {
    std::array<double, copies * pool_count> own{};
    for (std::size_t i = range.begin; i < range.end; ++i) own[copies * pools[i] + i % copies] += term(i);
    return own;
  });
  std::vector<double> total(pool_count);
  for (std::size_t k = 0; k < sums.size(); ++k) total[k / copies] += sums[k];
  return total;
}

template <class T>
double high_frequency_spread(const numeric::Frequencies& frequencies, const Buffer<T>& coefficients) {
  const std::size_t rows = frequencies.vertical.size();
  const auto first_high = [](const std::vector<double>& axis) {
    return static_cast<std::size_t>(std::ranges::lower_bound(axis, 0.6 * pi) - axis.begin());
  };
  const std::size_t stride = 1 + coefficients.size() / 40000;  // a sample is enough
  std::vector<double> sizes;
  for (std::size_t k = first_high(frequencies.horizontal); k < frequencies.horizontal.size(); ++k) {
    for (std::size_t l = rows == 1 ? 0 : first_high(frequencies.vertical) + k % stride; l < rows; l += stride)
      sizes.push_back(std::abs(coefficients[k * rows + l]));
  }
  return sizes.empty() ? 0 : robust_spread(std::move(sizes));
}

}  // namespace

template <class T>
PictureAnalyser<T>::PictureAnalyser(const Optics& optics, Derivative derivative)
    : optics_(optics),
      derivative_(derivative),
      mirrored_(imaging_operator<T>({optics.psf, Boundary::reflect, optics.decimation, optics.scene})),
      transform_(optics.picture(), optics.picture(), numeric::Basis::cosine),
      pools_(optics.picture().size()) {
  numeric::Frequencies in_scene = transform_.frequencies();
  for (std::vector<double>* axis : {&in_scene.vertical, &in_scene.horizontal}) {
    for (double& omega : *axis) omega /= static_cast<double>(optics.decimation);
  }
  const Buffer<T> blur = power_response(*mirrored_, in_scene, numeric::Basis::cosine);
  Buffer<T> roughness(blur.size());
  Roughness<T>(derivative, {2, 2}, false).add_power_response(in_scene, roughness);
  numeric::for_each_element(blur.size(), [pool = pools_.data(), h = blur.data(), d = roughness.data()](std::size_t i) {
    pool[i] = pool_of(static_cast<float>(d[i] / (h[i] + T{1e-20F})));
  });
  members_ = pooled(pools_, [](std::size_t /*i*/) { return 1.0; });
  power_ = pooled(pools_, [&, gain = static_cast<double>(square(optics.decimation))](std::size_t i) {
    return gain * blur[i] + 1e-20;
  });
  if (optics.boundary == Boundary::reflect || !optics.psf) return;
  const auto ramp = [&](std::size_t length, std::size_t taps) {
    return fading(length, std::min(static_cast<double>(taps - 1) / static_cast<double>(optics.decimation),
                                   static_cast<double>(length - 1) / 4));
  };
  fade_down_ = ramp(optics.picture().rows, optics.kernel().extent.rows);
  fade_across_ = ramp(optics.picture().columns, optics.kernel().extent.columns);
}

/// Mirrored at its border, a cropped picture has kinks that no blur has smoothed, and they would pass for fine detail.
/// So towards the border it fades into H Hᵀ of itself, whose kinks are smooth.
template <class T>
std::span<const T> PictureAnalyser<T>::without_kinks(std::span<const T> picture) const {
  if (fade_down_.empty()) return picture;
  scene_.resize(mirrored_->input_size());
  faded_.resize(picture.size());
  mirrored_->adjoint(picture, scene_);
  mirrored_->apply(scene_, faded_);
  const std::size_t width = fade_across_.size();
  const Buffer<T> across(fade_across_.begin(), fade_across_.end());
  with_widest_vectors([&, gain = static_cast<T>(square(optics_.decimation))](auto /*width*/) {
    for (std::size_t y = 0; y < fade_down_.size(); ++y) {
      const auto down = static_cast<T>(fade_down_[y]);
      const T* sharp = &picture[y * width];
      T* row = &faded_[y * width];
#pragma omp simd
      for (std::size_t x = 0; x < width; ++x) row[x] = sharp[x] + (1 - down * across[x]) * (gain * row[x] - sharp[x]);
    }
  });
  return faded_;
}

template <class T>
PictureStatistics PictureAnalyser<T>::analyse(std::span<const T> picture, KnownScales known) const {
  if (known.complete()) return {choose_scales({}, known, Criterion::prediction, {}), *known.noise};
  const Buffer<T> coefficients = transform_.cosine_coefficients(without_kinks(picture));
  std::vector<double> energy = pooled(pools_, [&](std::size_t i) { return square(double{coefficients[i]}); });
  // The share of its power that fading leaves to a wave of which H Hᵀ keeps the share `kept`.
  const auto moment = [&](int power) {
    const auto mean = [=](const std::vector<double>& fade) {
      return std::transform_reduce(fade.begin(), fade.end(), 0.0, std::plus<>(),
                                   [=](double w) { return power == 1 ? w : w * w; }) /
             static_cast<double>(fade.size());
    };
    return fade_down_.empty() ? 1 : mean(fade_down_) * mean(fade_across_);
  };
  const auto left_of = [first = moment(1), second = moment(2)](double kept) {
    return square(kept) + 2 * kept * (1 - kept) * first + square(1 - kept) * second;
  };
  std::vector<Pool> pools;
  for (std::uint32_t pool = 1; pool < pool_count; ++pool) {
    if (members_[pool] == 0) continue;
    energy[pool] /= left_of(power_[pool] / members_[pool]);
    pools.push_back({ratio_of(pool), members_[pool], energy[pool]});
  }
  PictureStatistics statistics;
  statistics.noise_floor =
      known.noise.value_or(high_frequency_spread(transform_.frequencies(), coefficients) / std::sqrt(left_of(0)));
  const bool is_free = !known.noise && !known.prior;
  // A white scene differs from the noise only by its blur.
  if (is_free && derivative_ == Derivative::identity && !optics_.psf && statistics.noise_floor > 0)
    known.noise = statistics.noise_floor;
  statistics.scales = choose_scales(pools, known, Criterion::prediction, {-20, 20});
  // Without blur, a scene that is rougher than the prior can pass for all of the noise.
  if (is_free && statistics.scales.noise < least_noise_share * statistics.noise_floor)
    statistics.scales =
        choose_scales(pools, {least_noise_share * statistics.noise_floor, {}}, Criterion::prediction, {-20, 20});
  if (is_free) distrust_excess(energy, statistics);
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
    const double excess = sum(energy) - count * square(statistics.noise_floor);
    if (excess < count * square(statistics.noise_floor)) return;
    const double scene = excess / sum(power_);
    rises = scene > std::exchange(previous, scene) ? rises + 1 : 0;
    if (rises == 0) lowest = scene;
    const double spread = std::sqrt(sum(energy) / count);
    if (rises == 0) at_turn = {{spread, 4 / ratio_of(static_cast<std::uint32_t>(first))}, spread, true};
    if (rises < 3 || scene < 4 * lowest) continue;
    if (at_turn.scales.weight > statistics.scales.weight) statistics = at_turn;
    return;
  }
}

template class PictureAnalyser<float>;
template class PictureAnalyser<double>;

}  // namespace backsolve::inverse
