#pragma once

#include <backsolve/core/report.hpp>
#include <backsolve/field/slice.hpp>

namespace backsolve::field {

struct NoiseLevel {
  double value = 0;
  bool relative = false;  ///< To the standard deviation of the variable before it is cut or sampled.
};
NoiseLevel parse_noise_level(std::string_view text);

/// The steps run in this order. Those on values apply to the main variable.
struct ConvertOptions {
  bool transpose = false;
  std::string units;     ///< Converts, or labels values that have none.
  std::string quantity;  ///< Marks temperatures as `apparent` or `true`.
  std::vector<Slice> slices;
  std::vector<Selection> selections;
  std::optional<NoiseLevel> noise;
  bool table = false;
  std::size_t sample = 0;
  std::string sample_by;
  std::optional<Type> type;
  std::uint64_t seed = 0;
};

Dataset convert(Dataset dataset, const ConvertOptions& options, Report& report);

/// Tables row after row; anything else frame after frame, in the first one's units. The model stays only if all have
/// the same. `names` are for messages.
Dataset stack(const std::vector<Dataset>& parts, const Names& names, Report& report);

/// The same, with the text `source`, which has each part's name for its rows or frames.
Dataset stack_with_sources(const std::vector<Dataset>& parts, const Names& names, Report& report);

/// The variable in other units; a `_std` takes their scale alone.
Variable in_units(const Variable& variable, const std::string& units);

/// For one of many parts of a stack: if it is small it is loaded, so that its file need not stay open.
Dataset held_lightly(const Dataset& part);

}  // namespace backsolve::field
