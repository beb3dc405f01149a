#pragma once

#include <backsolve/core/dataset.hpp>

#include <optional>
#include <string>

namespace backsolve::io {

/// An object with each variable's values under its name, as nested lists with null for NaN, and everything else (axes,
/// types, attributes, the model) under `_backsolve`. The values of `without` are left out, and its shape is stated on
/// top, where tifffile looks for it.
std::string to_json(const Dataset& dataset, const std::string& without = "");

/// The reverse; a variable whose values were left out has no reader. Nothing if the text is not such an object.
std::optional<Dataset> from_json(const std::string& text);

void require_room_for_json(const Variable& variable);

}  // namespace backsolve::io
