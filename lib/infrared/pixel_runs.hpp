#pragma once

#include <backsolve/core/number.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/core/variable.hpp>

#include <span>

/// Pixel-by-pixel conversions, on all threads, in runs that stay in the cache as doubles.
namespace backsolve::infrared {

/// Changes values in place, and their standard deviations unless there are none. `first` is the position of the run's
/// first value in the variable.
using RunConversion = std::function<void(std::span<double> values, std::span<double> spreads, std::size_t first)>;

/// The converted variable as `type`, then its standard deviation if that is wanted, which starts from `spread` or else
/// from zero. No run crosses a multiple of `period`.
std::vector<Variable> convert_with_spread(const Variable& variable, const Variable* spread, bool wants_spread,
                                          Type type, const RunConversion& convert, std::size_t period = SIZE_MAX);

inline Variable convert_pixels(const Variable& variable, Type type,
                               const std::function<void(std::span<double>, std::size_t)>& convert) {
  return convert_with_spread(
      variable, nullptr, false, type,
      [=](std::span<double> values, std::span<double>, std::size_t first) { convert(values, first); })[0];
}

void change_units(UnitConversion conversion, std::span<double> values, std::span<double> spreads);

struct Census {
  Interval range = Interval::none();
  std::size_t unknown = 0;  ///< NaN
  std::size_t at_limit = 0;
};
Census census(std::span<const double> values, double limit);

}  // namespace backsolve::infrared
