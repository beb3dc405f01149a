#pragma once

#include <string>
#include <string_view>

namespace backsolve {

inline constexpr double zero_celsius = 273.15;

/// The mean square pressure of 0 dB, in Pa².
inline constexpr double reference_power = 20e-6 * 20e-6;

/// value in the new unit = scale * value + offset. A difference or a standard deviation takes the scale alone.
struct UnitConversion {
  double scale = 1;
  double offset = 0;
  double operator()(double value) const { return scale * value + offset; }
};

/// The spelling that files carry (`C` and `°C` become `degC`). Units that are not known stay as they are.
std::string canonical_unit(std::string_view unit);

bool is_known_unit(std::string_view unit);
bool is_temperature_unit(std::string_view unit);

/// Fails unless the units are the same or measure the same thing.
UnitConversion unit_conversion(std::string_view from, std::string_view to);

std::string parse_temperature_unit(std::string_view text);
double parse_temperature(std::string_view text);  ///< `20C`, `293.15K` or `68F`, to kelvin.
double parse_percentage(std::string_view text);   ///< `50%` to 0.5.

}  // namespace backsolve
