#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/text.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string>

namespace backsolve {
namespace {

std::optional<double> plain_number(std::string_view text) {
  double value = 0;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value);
  if (error != std::errc() || end != last) return std::nullopt;
  return value;
}

std::size_t whole_number(std::string_view text, double least) {
  const double value = parse_number(text);
  if (value < least || value != std::floor(value) || value > 0x1p53) {
    fail("'{}' is not a whole number from {}", printable(text), least);
  }
  return static_cast<std::size_t>(value);
}

}  // namespace

std::optional<double> try_number(std::string_view text) {
  if (const auto value = plain_number(text)) return value;
  std::string plain(trim(text));
  for (const std::string_view minus : {"\u2212", "\u2013"}) {  // the second is a word processor's dash
    for (std::size_t at = 0; (at = plain.find(minus, at)) != std::string::npos;) plain.replace(at, minus.size(), "-");
  }
  if (plain.starts_with('+') && !plain.starts_with("+-")) plain.erase(0, 1);
  const std::size_t exponent = plain.find_first_of("dD");
  if (exponent != std::string::npos && plain.find('.') < exponent) plain[exponent] = 'e';
  return plain_number(plain);
}

double parse_number(std::string_view text) {
  const auto value = try_number(text);
  if (!value || !std::isfinite(*value)) {
    const bool comma = text.find(',') != std::string_view::npos;
    fail("'{}' is not a finite number{}", printable(text), comma ? "; write a decimal point, not a comma" : "");
  }
  return *value;
}

double parse_positive(std::string_view text) {
  const double value = parse_number(text);
  if (value <= 0) fail("'{}' must be above zero", text);
  return value;
}

double parse_non_negative(std::string_view text) {
  const double value = parse_number(text);
  if (value < 0) fail("'{}' must not be negative", text);
  return value;
}

std::size_t parse_index(std::string_view text) { return whole_number(text, 0); }
std::size_t parse_count(std::string_view text) { return whole_number(text, 1); }

Interval parse_interval(std::string_view text) {
  const Names ends = split(text, ':');
  if (ends.size() > 2) fail("'{}' is not a number or a range LOW:HIGH", printable(text));
  const Interval interval{parse_number(ends.front()), parse_number(ends.back())};
  if (interval.low > interval.high) fail("the range '{}' ends before it begins", text);
  return interval;
}

Interval parse_bounds(std::string_view text) {
  const Names ends = split(text, ':');
  if (ends.size() != 2) fail("'{}' is not LOW:HIGH", printable(text));
  const auto end = [&](std::size_t side, double open) {
    return ends[side].empty() || try_number(ends[side]) == open ? open : parse_number(ends[side]);
  };
  const Interval bounds{end(0, -infinity), end(1, infinity)};
  if (bounds.low > bounds.high) fail("'{}' runs backwards", printable(text));
  return bounds;
}

double quantile(std::vector<double> values, double share) {
  const auto rank = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, rank);
  return *rank;
}

double robust_spread(std::vector<double> sizes) {
  constexpr double median_of_normal = 0.6744897501960817;
  return quantile(std::move(sizes), 0.5) / median_of_normal;
}

double nearest_power_of_two(double size) { return size > 0 ? std::exp2(std::round(std::log2(size))) : 1; }

}  // namespace backsolve
