#include <backsolve/inverse/local_detail.hpp>
#include <backsolve/numeric/vector_math.hpp>

namespace backsolve::inverse {
namespace {

// In standard deviations of the noise: a residual that chance never gives, and one that it may.
constexpr double glaring = 7;
constexpr double plausible = 3;

template <class T>
Indices misfits(const PictureModel<T>& model, std::span<const T> g, std::span<const T> f, double limit) {
  Buffer<T> fitted(g.size());
  model.forward().apply(f, fitted);
  model.forward().clear_missing(fitted);
  const auto is_off = [g, fit = fitted.data(), most = static_cast<T>(limit)](std::size_t i) {
    return std::abs(g[i] - fit[i]) > most;
  };
  Indices pixels;
  if (numeric::sum_of(g.size(), [=](std::size_t i) { return is_off(i) ? T{1} : T{0}; }) == 0) return pixels;
  for (std::size_t i = 0; i < g.size(); ++i) {
    if (is_off(i)) pixels.push_back(i);
  }
  const Indices& lost = model.forward().missing_rows();
  std::erase_if(pixels, [&](std::size_t i) { return std::ranges::binary_search(lost, i); });
  return pixels;
}

/// The point of f under the middle of a pixel, as (row, column).
std::pair<std::size_t, std::size_t> under(const Optics& optics, const numeric::Window& window, std::size_t pixel) {
  const Extent picture = optics.picture();
  const Shift shift = optics.shifts.empty() ? Shift{} : optics.shifts[pixel / picture.size()];
  const auto along = [&](std::size_t at, double moved, std::size_t length) {
    const double position = (static_cast<double>(at) + moved + 0.5) * static_cast<double>(optics.decimation);
    return static_cast<std::size_t>(std::clamp(position, 0.0, static_cast<double>(length - 1)));
  };
  return {window.top + along(pixel % picture.size() / picture.columns, shift.y, optics.scene.rows),
          window.left + along(pixel % picture.columns, shift.x, optics.scene.columns)};
}

/// For each point of f: 1 within `radius` of the pixels, falling to 0 at twice that.
std::vector<float> nearness(const Optics& optics, Extent frame, const Indices& pixels, double radius) {
  std::vector<float> distance(frame.size(), 1e9F);
  const numeric::Window window = optics.window();
  for (const std::size_t pixel : pixels) {
    const auto [y, x] = under(optics, window, pixel);
    distance[y * frame.columns + x] = 0;
  }
  for (int pass = 0; pass < 2; ++pass) {  // the city-block distance, from the top left and then from the bottom right
    for (std::size_t y = 0; y < frame.rows; ++y) {
      float* row = &distance[y * frame.columns];
      for (std::size_t x = 0; x < frame.columns && y > 0; ++x) row[x] = std::min(row[x], row[x - frame.columns] + 1);
      for (std::size_t x = 1; x < frame.columns; ++x) row[x] = std::min(row[x], row[x - 1] + 1);
    }
    std::ranges::reverse(distance);
  }
  for (float& value : distance) value = std::clamp(2 - value / static_cast<float>(radius), 0.0F, 1.0F);
  return distance;
}

}  // namespace

template <class T>
LocalDetail restore_local_detail(PictureModel<T>& model, std::span<const T> g, double noise, const Random& random,
                                 std::span<T> mean, std::span<T> variance) {
  const Indices first = misfits<T>(model, g, mean, glaring * noise);
  if (first.empty()) return {};
  const Optics& optics = model.optics();
  const Extent frame = model.prior().frame();
  const numeric::Window window = optics.window();
  const auto index_under = [&](std::size_t pixel) {
    return under(optics, window, pixel).first * frame.columns + under(optics, window, pixel).second;
  };
  const double own_weight = model.weight();
  struct Level {
    double weight;
    std::vector<float> share;
    Buffer<T> mean;
  };
  std::vector<Level> levels;
  Indices left = first;
  // A residual is blurred itself, so the first one to look plausible can still hide much.
  for (Buffer<T> f(mean.begin(), mean.end()); !left.empty() && !model.statistics().sharper_than_blur &&
                                              levels.size() < 8 && model.weight() > 2 * single_weights.low;) {
    std::vector<float> share = nearness(optics, frame, left, 0.5 * static_cast<double>(model.reach()));
    model.set_weight(std::max(model.weight() / 16, single_weights.low));
    model.solve_mean(g, f, {0.5 * noise, 1e-6});
    left = misfits<T>(model, g, f, plausible * noise);
    std::erase_if(left, [&](std::size_t pixel) { return !std::ranges::binary_search(first, pixel); });
    levels.push_back({model.weight(), std::move(share), f});
  }
  // What no weight fits would only ring.
  if (!levels.empty()) left = misfits<T>(model, g, levels.back().mean, glaring * noise);
  const std::vector<float> barred = nearness(optics, frame, left, static_cast<double>(model.reach()));
  const auto restored = static_cast<std::size_t>(
      std::ranges::count_if(first, [&](std::size_t pixel) { return barred[index_under(pixel)] == 0; }));
  Buffer<T> rougher(variance.size());
  for (const Level& level : restored > 0 ? std::span(levels) : std::span<Level>()) {
    model.set_weight(level.weight);
    model.variances(random, rougher);
    numeric::for_each_element(
        mean.size(), [=, shares = level.share.data(), bar = barred.data(), other = level.mean.data(),
                      wider = rougher.data(), precision = static_cast<T>(1 / square(noise))](std::size_t i) {
          const T share = shares[i] * (1 - bar[i]);
          const T step = other[i] - mean[i];
          mean[i] += share * step;
          variance[i] += share * (wider[i] - variance[i] + (1 - share) * step * step * precision);  // that of a mixture
        });
  }
  model.set_weight(own_weight);
  // There the error bar takes in what the fit leaves out.
  Buffer<T> fitted(g.size());
  model.forward().apply(mean, fitted);
  for (const std::size_t pixel : first) {
    if (barred[index_under(pixel)] > 0)
      variance[index_under(pixel)] += static_cast<T>(square((g[pixel] - fitted[pixel]) / noise));
  }
  return {restored, first.size() - restored};
}

template LocalDetail restore_local_detail(PictureModel<float>&, std::span<const float>, double, const Random&,
                                          std::span<float>, std::span<float>);
template LocalDetail restore_local_detail(PictureModel<double>&, std::span<const double>, double, const Random&,
                                          std::span<double>, std::span<double>);

}  // namespace backsolve::inverse
