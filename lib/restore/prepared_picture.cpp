#include <backsolve/core/error.hpp>
#include <backsolve/numeric/vector_math.hpp>
#include <backsolve/restore/prepared_picture.hpp>

namespace backsolve::restore {
namespace {

/// Calls `body(span)` with the array's values in the floating-point type that holds them.
template <class Body>
auto with_floats(const Array& array, const Body& body) {
  const Array floats = array.as(floating_type(array.type()));
  return floats.type() == Type::float32 ? body(floats.values<float>()) : body(floats.values<double>());
}

/// Calls `body(begin, end)` for the runs between the gaps.
template <class Body>
void between_gaps(std::size_t size, const Indices& gaps, const Body& body) {
  for (std::size_t k = 0, begin = 0; k <= gaps.size(); ++k) {
    const std::size_t end = k < gaps.size() ? gaps[k] : size;
    if (end > begin) body(begin, end);
    begin = end + 1;
  }
}

}  // namespace

template <class T>
Outcome PreparedPicture<T>::prepare(const Array& values, const Pictures& pictures, const Indices& unseen,
                                    bool centred) {
  return with_floats(values, [&]<class Stored>(std::span<Stored> all) {
    const std::size_t size = pictures.optics.picture().size();
    saturated.clear();
    missing_pixels.clear();
    for (std::size_t first = 0; first < all.size(); first += size) {
      const inverse::BadPixels bad =
          inverse::find_bad_pixels<Stored>(all.subspan(first, size), pictures.optics, pictures.rules);
      for (const std::size_t pixel : bad.all) missing_pixels.push_back(first + pixel);
      for (const std::size_t pixel : bad.saturated) saturated[first + pixel] = 0;
    }
    const auto mean_of = [&](const auto& term) {
      double sum = 0;
      between_gaps(all.size(), missing_pixels, [&](std::size_t begin, std::size_t end) {
        sum += numeric::sum_of(end - begin, [=, at = &all[begin]](std::size_t i) { return term(double{at[i]}); });
      });
      return sum / static_cast<double>(std::max<std::size_t>(1, all.size() - missing_pixels.size()));
    };
    offset = centred ? mean_of(std::identity()) : 0;
    spread = std::sqrt(mean_of([centre = offset](double value) { return square(value - centre); }));
    if (!std::isfinite(spread)) fail("its values are too large to square");
    scale = nearest_power_of_two(spread);
    g.resize(all.size());
    numeric::for_each_element(g.size(), [in = all.data(), out = g.data(), centre = offset, factor = 1 / scale](
                                            std::size_t i) { out[i] = static_cast<T>((in[i] - centre) * factor); });
    for (auto& [pixel, level] : saturated) level = g[pixel];
    for (const std::size_t pixel : missing_pixels) g[pixel] = 0;
    for (const std::size_t pixel : unseen) g[pixel] = 0;
    Outcome outcome{{{"missing or dead pixels", static_cast<double>(missing_pixels.size() - saturated.size())},
                     {"saturated pixels", static_cast<double>(saturated.size())}}};
    if (!saturated.empty()) outcome.remarks.emplace_back("saturated pixels are filled in, and may be far hotter");
    for (const std::size_t pixel : unseen) saturated.erase(pixel);
    return outcome;
  });
}

template <class T>
inverse::Scales PreparedPicture<T>::estimate(inverse::PictureModel<T>& model, const inverse::KnownScales& known,
                                             const Random& random, std::span<T> f) {
  const std::size_t width = model.optics().picture().columns;
  const auto is_on_rim = [&](std::size_t pixel) {
    const std::array others{pixel - 2,         pixel - 1,     pixel + 1,     pixel + 2,
                            pixel - 2 * width, pixel - width, pixel + width, pixel + 2 * width};
    return std::ranges::any_of(others,
                               [&](std::size_t other) { return other < g.size() && !saturated.contains(other); });
  };
  for (int round = 0;; ++round) {
    model.set_missing(missing_pixels);
    const inverse::Scales scales = model.estimate(g, known, random, f);
    if (saturated.empty() || round == 4) return scales;
    Buffer<T> fitted(g.size());
    model.solve_mean(g, f, {3 * scales.noise, 1e-4, 200});
    model.forward().whole().apply(f, fitted);
    Indices too_cold;
    for (const auto& [pixel, level] : saturated) {
      if (fitted[pixel] < level - 5 * scales.noise) too_cold.push_back(pixel);
    }
    if (too_cold.empty()) return scales;
    if (round < 3 && std::ranges::any_of(too_cold, is_on_rim)) std::erase_if(too_cold, std::not_fn(is_on_rim));
    for (const std::size_t pixel : too_cold) g[pixel] = saturated.extract(pixel).mapped();
    std::erase_if(missing_pixels, [&](std::size_t pixel) { return std::ranges::binary_search(too_cold, pixel); });
  }
}

template <class T>
void copy_window(std::span<const T> f, std::size_t width, numeric::Window window, double offset, double scale,
                 const Array& out) {
  with_floats(out, [&]<class Stored>(std::span<Stored> target) {
    with_widest_vectors([=](auto /*width*/) {
      for (std::size_t y = 0; y < window.extent.rows; ++y) {
        const T* from = &f[(window.top + y) * width + window.left];
        Stored* to = &target[y * window.extent.columns];
        for (std::size_t x = 0; x < window.extent.columns; ++x) to[x] = static_cast<Stored>(offset + scale * from[x]);
      }
    });
  });
}

Outcome empty_frame(std::span<const Array> results) {
  for (const Array& result : results)
    with_floats(result, []<class Stored>(std::span<Stored> values) {
      std::ranges::fill(values, static_cast<Stored>(missing));
    });
  return {{}, {}, {"a frame has no pixel that is neither missing, dead nor saturated, and is NaN"}};
}

template struct PreparedPicture<float>;
template struct PreparedPicture<double>;
template void copy_window(std::span<const float>, std::size_t, numeric::Window, double, double, const Array&);
template void copy_window(std::span<const double>, std::size_t, numeric::Window, double, double, const Array&);

}  // namespace backsolve::restore
