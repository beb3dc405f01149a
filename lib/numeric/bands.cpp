#include <backsolve/core/error.hpp>
#include <backsolve/core/text.hpp>
#include <backsolve/numeric/bands.hpp>

#include <algorithm>
#include <cmath>

namespace backsolve::numeric {

std::vector<Band> octave_bands(std::span<const double> frequencies, std::size_t per_octave, Interval centres) {
  const auto n = static_cast<double>(per_octave);
  Interval known = Interval::none();
  for (const double frequency : frequencies) known.include(frequency > 0 ? frequency : missing);
  std::vector<double> wanted{centres.low};
  if (centres.low < centres.high && known.width() >= 0) {
    const double slack = std::min(0.05, 0.3 / n);  // in octaves: 16 kHz is 16,000, but 12.5 kHz is 12,699
    wanted.clear();
    const auto first = static_cast<int>(std::ceil(n * (std::log2(std::max(centres.low, known.low) / 1000) - slack)));
    for (int k = first; k <= n * (std::log2(std::min(centres.high, known.high) / 1000) + slack); ++k)
      wanted.push_back(1000 * std::exp2(k / n));
  }
  const double half = std::exp2(0.5 / n);
  const double spacing = known.width() / static_cast<double>(std::max<std::size_t>(2, frequencies.size()) - 1);
  const auto [lowest, highest] = std::ranges::minmax(frequencies);
  std::vector<Band> bands;
  for (const double centre : wanted) {
    Band band{centre, {}};
    for (std::size_t i = 0; i < frequencies.size(); ++i) {
      if (frequencies[i] >= centre / half && frequencies[i] < centre * half) band.lines.push_back(i);
    }
    if (!band.lines.empty() && centre / half > lowest - 1.01 * spacing && centre * half <= highest + 1.01 * spacing)
      bands.push_back(std::move(band));
  }
  return bands;
}

std::size_t parse_bands(std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "octave") return 1;
  if (word == "third" || word == "third-octave") return 3;
  if (!try_number(word) || parse_count(word) > 48) fail("write octave, third, or the bands in an octave, up to 48");
  return parse_count(word);
}

double a_weighting(double frequency) {
  const auto response = [](double f) {
    const double s = square(f);
    return square(square(s) / ((s + square(20.598997)) * (s + square(12194.217)))) /
           ((s + square(107.65265)) * (s + square(737.86223)));
  };
  return response(frequency) / response(1000);
}

}  // namespace backsolve::numeric
