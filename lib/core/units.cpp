#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/text.hpp>
#include <backsolve/core/units.hpp>

#include <array>
#include <ctime>

namespace backsolve {
namespace {

struct Unit {
  std::string_view name;
  std::string_view base;
  UnitConversion to_base;
  std::string_view spellings{};  // lower case, between spaces
};

constexpr std::array units{
    Unit{"K", "K", {}, " k kelvin degk "},
    Unit{"degC", "K", {1, zero_celsius}, " c °c ℃ degc deg_c celsius degree_celsius degrees_celsius "},
    Unit{"degF", "K", {5.0 / 9, zero_celsius - 32 * 5.0 / 9}, " f °f degf deg_f fahrenheit "},
    Unit{"m", "m", {}, " metre meter metres meters "},
    Unit{"km", "m", {1e3}},
    Unit{"cm", "m", {1e-2}, " cm centimetres centimeters "},
    Unit{"mm", "m", {1e-3}, " mm millimetres millimeters "},
    Unit{"inch", "m", {0.0254}, " inch inches "},
    Unit{"um", "m", {1e-6}, " µm μm "},
    Unit{"s", "s", {}, " sec second seconds "},
    Unit{"ms", "s", {1e-3}, " msec milliseconds "},
    Unit{"us", "s", {1e-6}, " µs μs microseconds "},
    Unit{"ns", "s", {1e-9}, " nanoseconds "},
    Unit{"min", "s", {60}, " minutes "},
    Unit{"h", "s", {3600}, " hours "},
    Unit{"days", "s", {86400}},
    Unit{"Hz", "Hz", {}, " hz "},
    Unit{"kHz", "Hz", {1e3}, " khz "},
    Unit{"Pa", "Pa", {}, " pa pascal "},
    Unit{"kPa", "Pa", {1e3}},
    Unit{"Pa^2", "Pa^2", {}, " pa^2 pa2 pa² "},
};

const Unit* find_unit(std::string_view name) {
  const std::string word = " " + lower_case(trim(name)) + " ";
  for (const Unit& unit : units) {
    if (unit.name == name || unit.spellings.find(word) != std::string_view::npos) return &unit;
  }
  return nullptr;
}

/// "minutes since 2020-01-01 12:00:00", as netCDF writes dates, to seconds since 1970.
std::optional<UnitConversion> to_epoch(std::string_view unit) {
  const std::size_t since = unit.find(" since ");
  const Unit* step = since == std::string_view::npos ? nullptr : find_unit(unit.substr(0, since));
  if (step == nullptr || step->base != "s") return std::nullopt;
  std::tm date{};
  const std::string origin(unit.substr(since + 7));
  const char* rest = strptime(origin.c_str(), "%Y-%m-%d", &date);
  if (rest != nullptr && *rest != '\0') rest = strptime(rest + 1, "%H:%M:%S", &date);
  const auto fraction = rest != nullptr ? try_number(fmt::format("0{}", rest)) : std::nullopt;
  if (!fraction) return std::nullopt;
  return UnitConversion{step->to_base.scale, static_cast<double>(timegm(&date)) + *fraction};
}

}  // namespace

std::string canonical_unit(std::string_view unit) {
  const Unit* known = find_unit(unit);
  return std::string(known != nullptr ? known->name : unit);
}

bool is_known_unit(std::string_view unit) { return find_unit(unit) != nullptr; }

bool is_temperature_unit(std::string_view unit) {
  const Unit* known = find_unit(unit);
  return known != nullptr && known->base == "K";
}

UnitConversion unit_conversion(std::string_view from, std::string_view to) {
  if (canonical_unit(from) == canonical_unit(to)) return {};
  std::optional<UnitConversion> source = to_epoch(from);
  std::optional<UnitConversion> target = to_epoch(to);
  if (const Unit *a = find_unit(from), *b = find_unit(to); a != nullptr && b != nullptr && a->base == b->base) {
    source = a->to_base;
    target = b->to_base;
  }
  if (!source || !target) fail("values in {} cannot be converted to {}", printable(from), printable(to));
  return {source->scale / target->scale, (source->offset - target->offset) / target->scale};
}

std::string parse_temperature_unit(std::string_view text) {
  if (!is_temperature_unit(text)) fail("'{}' is not a temperature unit; use C, K or F", printable(text));
  return canonical_unit(text);
}

double parse_temperature(std::string_view text) {
  const std::size_t digits = text.find_last_of("0123456789.") + 1;
  const std::string_view unit = text.substr(digits);
  if (digits == 0 || !is_temperature_unit(unit)) {
    fail("the temperature '{}' needs a unit, as in 20C, 293.15K or 68F", printable(text));
  }
  const double kelvin = unit_conversion(unit, "K")(parse_number(text.substr(0, digits)));
  if (kelvin <= 0) fail("'{}' is not above absolute zero", text);
  return kelvin;
}

double parse_percentage(std::string_view text) {
  if (!text.ends_with('%')) fail("'{}' needs its per cent sign, as in 50%", printable(text));
  return parse_non_negative(text.substr(0, text.size() - 1)) / 100;
}

}  // namespace backsolve
