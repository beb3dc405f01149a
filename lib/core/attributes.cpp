#include <backsolve/core/attributes.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/number.hpp>
#include <backsolve/core/text.hpp>

#include <cmath>

namespace backsolve {

std::string Attributes::text(const std::string& name) const {
  const auto found = find(name);
  const auto* value = found == end() ? nullptr : std::get_if<std::string>(&found->second);
  return value != nullptr ? *value : "";
}

std::optional<double> Attributes::number(const std::string& name) const {
  const auto found = find(name);
  if (found == end()) return std::nullopt;
  if (const auto* real = std::get_if<double>(&found->second)) return *real;
  if (const auto* whole = std::get_if<std::int64_t>(&found->second)) return static_cast<double>(*whole);
  return std::nullopt;
}

double Attributes::required_number(const std::string& name) const {
  const double value = number(name).value_or(missing);
  if (!std::isfinite(value)) fail("the attribute '{}' is missing or is not a number", name);
  return value;
}

std::size_t Attributes::required_count(const std::string& name) const {
  const double value = required_number(name);
  if (value < 1 || value > 1e12 || value != std::floor(value)) fail("the attribute '{}' is not a count", name);
  return static_cast<std::size_t>(value);
}

void Attributes::set_text(const std::string& name, const std::string& text) {
  if (text.empty()) {
    erase(name);
  } else {
    (*this)[name] = text;
  }
}

std::string describe(const Attribute& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{:.8g}", *real);
  Names numbers;
  for (const double number : std::get<std::vector<double>>(value)) numbers.push_back(fmt::format("{:.8g}", number));
  return listing(numbers);
}

}  // namespace backsolve
