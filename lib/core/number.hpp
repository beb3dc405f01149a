#pragma once

#include <cstddef>
#include <limits>
#include <numbers>
#include <optional>
#include <string_view>
#include <vector>

namespace backsolve {

inline constexpr double pi = std::numbers::pi;
inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

template <class T>
constexpr T square(T value) {
  return value * value;
}

constexpr std::size_t ceil_div(std::size_t a, std::size_t b) { return (a + b - 1) / b; }
constexpr std::size_t round_up(std::size_t a, std::size_t multiple) { return ceil_div(a, multiple) * multiple; }

/// The whole of `text` as a number under any locale, with `nan`, `inf`, a leading plus or Unicode minus, and Fortran's
/// `1D3`.
std::optional<double> try_number(std::string_view text);

// These fail with a message that quotes the text. All refuse NaN and infinity.
double parse_number(std::string_view text);
double parse_positive(std::string_view text);
double parse_non_negative(std::string_view text);
std::size_t parse_index(std::string_view text);  ///< A whole number from 0.
std::size_t parse_count(std::string_view text);  ///< A whole number from 1.

/// `low:high`, with low <= high; a single number stands for both.
struct Interval {
  double low = -infinity;
  double high = infinity;

  /// Holds nothing, until `include` widens it.
  static constexpr Interval none() { return {infinity, -infinity}; }
  /// Leaves NaN out.
  void include(double value) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  [[nodiscard]] double width() const { return high - low; }
};
Interval parse_interval(std::string_view text);
/// The same, but an end that is left out is infinite.
Interval parse_bounds(std::string_view text);

/// The value that `share` of the values lie below. There must be at least one, and no NaN.
double quantile(std::vector<double> values, double share);

/// The standard deviation of normal values about zero, from the median of their `sizes`, so that outliers do not count.
double robust_spread(std::vector<double> sizes);

/// A scale that divides without rounding. One for zero.
double nearest_power_of_two(double size);

/// How far from the middle of three evenly spaced values their parabola has its vertex, in steps.
constexpr double vertex_offset(double before, double middle, double after) {
  return (after - before) / (2 * (2 * middle - before - after));
}

}  // namespace backsolve
