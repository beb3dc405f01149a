#pragma once

#include <backsolve/core/text.hpp>

#include <fmt/format.h>

namespace backsolve::gp {

/// What a model is about, in the user's words. The whole structure of a model follows from it.
struct Layout {
  Names inputs;
  Names known;   ///< Further columns that an equation's coefficients hold.
  Names fields;  ///< The target, or an equation's fields.
  Names input_units;
  Names field_units;
  /// Lowest first: `level2` for the value 2 of the column `fidelity`, or else the names of the levels' own columns. A
  /// single level has an empty name.
  Names levels{""};
  std::string fidelity;
  Names kernels;  ///< One for each level.
  std::string problem;
  std::size_t features = 0;  ///< A network's outputs, which the kernels take as further inputs.
  /// For fitting one level alone: the level below, less its mean, is the known column.
  bool stands_on_known = false;

  [[nodiscard]] Names kernel_inputs() const {
    Names all = inputs;
    for (std::size_t i = 1; i <= features; ++i) all.push_back(fmt::format("feature{}", i));
    return all;
  }
  [[nodiscard]] std::size_t channel(std::size_t field, std::size_t level) const {
    return level * fields.size() + field;
  }
  /// The channels that follow these are an equation's constraints.
  [[nodiscard]] std::size_t data_channels() const { return levels.size() * fields.size(); }
  [[nodiscard]] const std::string& column(std::size_t field, std::size_t level) const {
    return levels.size() > 1 && fidelity.empty() ? levels[level] : fields[field];
  }
};

inline std::string level_name(double value) { return fmt::format("level{}", value + 0.0); }

}  // namespace backsolve::gp
