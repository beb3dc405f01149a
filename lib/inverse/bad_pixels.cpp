#include <backsolve/inverse/bad_pixels.hpp>
#include <backsolve/inverse/roughness.hpp>
#include <backsolve/numeric/rough_noise.hpp>
#include <backsolve/numeric/vector_math.hpp>

#include <cmath>

namespace backsolve::inverse {
namespace {

/// The least and the greatest value strictly within `limits`.
template <class T>
Interval range_within(std::span<const T> values, Interval limits) {
  Interval range = Interval::none();
  with_widest_vectors([&](auto width) {
    using P = Pack<T, decltype(width)>;
    constexpr std::size_t lanes = sizeof(P) / sizeof(T);
    const auto floor = static_cast<T>(limits.low);
    const auto ceiling = static_cast<T>(limits.high);
    P low = P{} + std::numeric_limits<T>::infinity();
    P high = -low;
    std::size_t i = 0;
    for (; i + lanes <= values.size(); i += lanes) {
      P value;
      load(value, &values[i]);
      const P above = value > floor ? value : low;
      const P below = value < ceiling ? value : high;
      low = above < low ? above : low;
      high = below > high ? below : high;
    }
    for (std::size_t lane = 0; lane < lanes; ++lane)
      range = {std::min<double>(range.low, low[lane]), std::max<double>(range.high, high[lane])};
    for (; i < values.size(); ++i) {
      if (values[i] > floor && values[i] < ceiling) range.include(values[i]);
    }
  });
  return range;
}

template <class T>
double count_of(std::span<const T> values, double level) {
  return numeric::sum_of(values.size(), [at = values.data(), wanted = static_cast<T>(level)](std::size_t i) {
    return at[i] == wanted ? T{1} : T{0};
  });
}

/// The share of a point's peak that reaches the next pixel, on the axis where it is less.
double leakage(const Optics& optics) {
  const Psf psf = optics.kernel();
  const auto peak = static_cast<std::size_t>(std::ranges::max_element(psf.values) - psf.values.begin());
  const std::size_t step = optics.decimation;
  if (peak / psf.extent.columns + step >= psf.extent.rows || peak % psf.extent.columns + step >= psf.extent.columns)
    return 0;
  return std::min(psf.values[peak + step], psf.values[peak + step * psf.extent.columns]) / psf.values[peak];
}

/// The means of opposite neighbours differ only by the picture's curvature. A point of the scene makes them differ by
/// about a quarter of its height or by its leakage; a dead pixel leaves them alone.
template <class T>
void add_spikes(std::span<const T> values, Extent picture, double ratio, double least, Indices& found) {
  const std::size_t width = picture.columns;
  const auto is_spike = [&](std::size_t y, std::size_t x) {
    // Mirrored about the outermost pixel, where a slope then counts as curvature.
    const std::size_t above = (y > 0 ? y - 1 : 1) * width;
    const std::size_t below = (y + 1 < picture.rows ? y + 1 : y - 1) * width;
    const std::size_t left = x > 0 ? x - 1 : 1;
    const std::size_t right = x + 1 < width ? x + 1 : x - 1;
    const std::array pairs{values[y * width + left] + values[y * width + right], values[above + x] + values[below + x],
                           values[above + left] + values[below + right], values[above + right] + values[below + left]};
    const auto [low, high] = std::ranges::minmax(pairs);
    const double height = values[y * width + x] - (low + high) / 4;
    // A hot point that warms its nearest neighbours at all is real, and the blur is overstated.
    const double halo = (std::min(pairs[0], pairs[1]) - std::max(pairs[2], pairs[3])) / 2;
    return std::abs(height) > std::max(least, ratio * (high - low) / 2) &&
           !(height > 0 && halo > std::max(least / 6, 0.005 * height));
  };
  for (std::size_t y = 0; y < picture.rows; ++y) {
    // Along its row a suspect bends the picture far more than its neighbours do. Most rows have none.
    const auto is_suspect = [row = &values[y * width], limit = static_cast<T>(least)](std::size_t x) {
      const T bump = std::abs(2 * row[x] - row[x - 1] - row[x + 1]);
      return (bump > limit) & (bump > 2 * std::abs(row[x - 1] + row[x + 1] - row[x - 2] - row[x + 2]));
    };
    const bool has_any = numeric::sum_of(width - 4, [=](std::size_t i) { return is_suspect(i + 2) ? T{1} : T{0}; }) > 0;
    for (std::size_t x = 0; x < width; x = x == 1 && !has_any ? width - 2 : x + 1) {
      if ((x < 2 || x >= width - 2 || is_suspect(x)) && is_spike(y, x)) found.push_back(y * width + x);
    }
  }
}

}  // namespace

template <class T>
BadPixels find_bad_pixels(std::span<const T> values, const Optics& optics, const PixelRules& rules) {
  Interval valid{-infinity, rules.saturation};  // without its ends
  BadPixels bad{rules.dead};
  const Interval range = rules.detects ? range_within(values, valid) : Interval::none();
  const Interval inner = range.width() > 0 ? range_within(values, range) : range;
  const double noise = inner.width() > 0 ? numeric::rough_noise(values, 1, range) : 0;
  if (noise > 2e-6 * std::max(inner.width(), std::abs(inner.high))) {
    const auto is_plateau = [&](double level, double next) {
      return count_of(values, level) >= 3 + 3 * count_of(values, next);
    };
    if (is_plateau(range.high, inner.high)) valid.high = range.high;
    const double gap = inner.low - range.low;
    if (gap > 50 * noise && (gap > inner.width() || count_of(values, range.low) > 1)) valid.low = range.low;
    const Extent picture = optics.picture();
    const double leaked = leakage(optics);
    if (leaked > 0.1 && std::min(picture.rows, picture.columns) > 4)
      add_spikes(values, picture, std::max(10.0, 3 / leaked), 12 * noise, bad.all);
  }
  const auto is_bad = [low = static_cast<T>(valid.low), high = static_cast<T>(valid.high)](T value) {
    return !((value > low) & (value < high));
  };
  const double count =
      numeric::sum_of(values.size(), [=, at = values.data()](std::size_t i) { return is_bad(at[i]) ? T{1} : T{0}; });
  for (std::size_t i = 0; i < values.size() && count > 0; ++i) {
    if (is_bad(values[i])) bad.all.push_back(i);
    if (values[i] >= static_cast<T>(valid.high) && std::isfinite(values[i])) bad.saturated.push_back(i);
  }
  std::erase_if(bad.saturated, [&](std::size_t pixel) { return std::ranges::binary_search(rules.dead, pixel); });
  std::ranges::sort(bad.all);
  bad.all.erase(std::ranges::unique(bad.all).begin(), bad.all.end());
  return bad;
}

template <class T>
void fill_from_neighbours(Extent picture, const Indices& gaps, std::span<T> values) {
  if (gaps.empty()) return;
  std::vector<bool> is_gap(picture.size());
  for (const std::size_t gap : gaps) is_gap[gap] = true;
  // Ring by ring. After the first, only the gaps beside the last ring can have a known neighbour.
  for (Indices candidates = gaps; !candidates.empty();) {
    Indices rim;
    Indices next;
    for (const std::size_t gap : candidates) {
      const std::size_t y = gap / picture.columns;
      const std::size_t x = gap % picture.columns;
      const std::array others{neighbour(y, false, picture.rows, false) * picture.columns + x,
                              y * picture.columns + neighbour(x, false, picture.columns, false),
                              neighbour(y, true, picture.rows, false) * picture.columns + x,
                              y * picture.columns + neighbour(x, true, picture.columns, false)};
      T sum = 0;
      T count = 0;
      for (const std::size_t other : others) {
        sum += is_gap[other] ? 0 : values[other];
        count += is_gap[other] ? 0 : 1;
      }
      values[gap] = count > 0 ? sum / count : 0;
      if (count == 0) continue;
      rim.push_back(gap);
      next.insert(next.end(), others.begin(), others.end());
    }
    for (const std::size_t gap : rim) is_gap[gap] = false;
    std::erase_if(next, [&](std::size_t pixel) { return !is_gap[pixel]; });
    std::ranges::sort(next);
    candidates.assign(next.begin(), std::ranges::unique(next).begin());
  }
}

template BadPixels find_bad_pixels(std::span<const float>, const Optics&, const PixelRules&);
template BadPixels find_bad_pixels(std::span<const double>, const Optics&, const PixelRules&);
template void fill_from_neighbours(Extent, const Indices&, std::span<float>);
template void fill_from_neighbours(Extent, const Indices&, std::span<double>);

}  // namespace backsolve::inverse
