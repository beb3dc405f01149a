#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace backsolve {

using Attribute = std::variant<std::string, double, std::int64_t, std::vector<double>>;

/// Small named values on a variable, a dataset or a stage of its model.
class Attributes : public std::map<std::string, Attribute> {
 public:
  using map::map;

  /// Empty if there is no such text.
  [[nodiscard]] std::string text(const std::string& name) const;
  [[nodiscard]] std::optional<double> number(const std::string& name) const;
  [[nodiscard]] double required_number(const std::string& name) const;
  /// A whole number from 1.
  [[nodiscard]] std::size_t required_count(const std::string& name) const;

  /// Sets the text, or removes the attribute if the text is empty.
  void set_text(const std::string& name, const std::string& text);
};

std::string describe(const Attribute& value);

}  // namespace backsolve
