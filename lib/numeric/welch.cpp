#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/numeric/welch.hpp>

#include <array>
#include <cmath>

namespace backsolve::numeric {

std::vector<double> window(Taper taper, std::size_t length, bool is_periodic) {
  constexpr std::array<std::array<double, 5>, 5> cosine_weights{
      {{0.5, -0.5},
       {0.54, -0.46},
       {0.42, -0.5, 0.08},
       {1},
       {0.21557895, -0.41663158, 0.277263158, -0.083578947, 0.006947368}}};
  const auto& weights = cosine_weights.at(static_cast<std::size_t>(taper));
  std::vector<double> values(length);
  for (std::size_t i = 0; i < length; ++i) {
    const double first =
        std::cos(2 * pi * static_cast<double>(i) / static_cast<double>(is_periodic ? length : length - 1));
    double before = first;
    double cosine = 1;
    for (const double weight : weights) {
      values[i] += weight * cosine;
      before = std::exchange(cosine, 2 * first * cosine - before);
    }
  }
  return values;
}

std::size_t WelchOptions::hop() const {
  return std::max<std::size_t>(1, static_cast<std::size_t>(std::lround(static_cast<double>(block) * (1 - overlap))));
}

std::size_t WelchOptions::block_count(std::size_t samples) const {
  if (samples < block)
    fail("the recording has {}, fewer than a block of {}; lower --block", counted(samples, "sample"), block);
  return (samples - block) / hop() + 1;
}

std::size_t parse_block(std::string_view text) {
  if (parse_count(text) < 8) fail("a block has at least 8 samples");
  return parse_count(text);
}

double parse_overlap(std::string_view text) {
  if (parse_percentage(text) >= 1) fail("the overlap must be below 100%");
  return parse_percentage(text);
}

}  // namespace backsolve::numeric
