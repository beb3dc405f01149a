#include <backsolve/plot/ticks.hpp>

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace backsolve::plot {
namespace {

std::string superscript(int exponent) {
  constexpr std::array digits{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string text;
  for (const char c : std::to_string(exponent)) text += c == '-' ? "⁻" : digits.at(static_cast<std::size_t>(c - '0'));
  return text;
}

}  // namespace

Ticks choose_ticks(const Axis& axis, double most) {
  Ticks ticks{{}, axis.label};
  if (!axis.has_ticks) return ticks;
  const auto [low, high] = std::minmax(axis.range.low, axis.range.high);
  const double least_step = std::max((high - low) / std::max(most, 2.5), axis.whole_ticks ? 1.0 : 0.0);
  int decade = static_cast<int>(std::floor(std::log10(least_step)));
  const double leading = least_step / std::pow(10.0, decade);
  if (leading > 5) ++decade;
  const double step = std::pow(10.0, decade) * (leading <= 1 || leading > 5 ? 1 : (leading <= 2 ? 2 : 5));

  const int size = static_cast<int>(std::floor(std::log10(std::max(std::abs(low), std::abs(high)))));
  const int exponent = size > 4 || size < -3 ? size : 0;
  if (exponent != 0) ticks.label += "  ×10" + superscript(exponent);
  for (auto n = std::llround(std::ceil(low / step - 1e-9)); static_cast<double>(n) <= high / step + 1e-9; ++n) {
    const double value = static_cast<double>(n) * step;
    const std::string digits =
        fmt::format("{:.{}f}", std::abs(value) / std::pow(10.0, exponent), std::max(0, exponent - decade));
    ticks.marks.push_back({(value - axis.range.low) / (axis.range.high - axis.range.low), (n < 0 ? "−" : "") + digits});
  }
  return ticks;
}

}  // namespace backsolve::plot
