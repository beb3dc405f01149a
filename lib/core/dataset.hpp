#pragma once

#include <backsolve/core/variable.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace backsolve {

/// The version of the stored layout, in the root attribute `backsolve_format`.
inline constexpr std::int64_t format_version = 1;

/// Variables in order, and attributes. Axes of one name have one length; an axis's coordinates are the one-dimensional
/// variable of its name.
struct Group {
  std::vector<Variable> variables;
  Attributes attributes;

  [[nodiscard]] const Variable* find(std::string_view name) const;
  [[nodiscard]] Variable* find(std::string_view name);
  /// Fails with the names that there are.
  [[nodiscard]] const Variable& at(std::string_view name) const;
  /// As people name columns: an exact match, or else the only one that differs in letter case alone and is not
  /// `claimed` under its own name.
  [[nodiscard]] const Variable* find_ignoring_case(std::string_view name, const Names& claimed = {}) const;
  /// The same, where it must exist.
  [[nodiscard]] const Variable& column(std::string_view name) const;
  /// Its `_std`, if there is one of the same shape.
  [[nodiscard]] const Variable* spread_of(const Variable& variable) const;
  [[nodiscard]] bool is_spread(const Variable& variable) const;
  [[nodiscard]] const Variable* coordinate(std::string_view axis) const;
  [[nodiscard]] Names names() const;

  /// Replaces the variable of the same name, or appends.
  void put(Variable variable);
  void remove(std::string_view name);
};

/// One step of the forward model that made the data: `radiometry`, `blur`, `decimation`, `array`, `beamformer`. Its
/// variables share the dataset's axes by name, so that a crop applies to them too.
struct Stage : Group {
  explicit Stage(std::string stage_kind, Attributes settings = {}) : kind(std::move(stage_kind)) {
    attributes = std::move(settings);
  }

  std::string kind;
};

/// The one data model: an image, a recording, a table and a trained model are all datasets.
struct Dataset : Group {
  /// From the cause to the measurement.
  std::vector<Stage> model;

  /// The variable that `main` names, or the only candidate, or the grid that the columns of a table without a header
  /// form. Anything else is ambiguous, and fails with the choices.
  [[nodiscard]] Variable main() const;
  void put_main(Variable variable);
  /// The number of columns, if it is a table of numbers without a header; else zero.
  [[nodiscard]] std::size_t grid_width() const;

  [[nodiscard]] const Stage* stage(std::string_view kind) const;
  [[nodiscard]] Stage* stage(std::string_view kind);
  void remove_stage(std::string_view kind);

  /// The root group, then each stage.
  [[nodiscard]] std::vector<Group*> groups();
  [[nodiscard]] std::vector<const Group*> groups() const;

  /// A dataset for a result: `variable` as its main one, with this one's attributes, model, scalars, and the
  /// coordinates that fit its axes.
  [[nodiscard]] Dataset derived(Variable variable) const;

  /// With all values in memory, and no hold on a file.
  [[nodiscard]] Dataset loaded() const;
};

/// Fails on the root attributes of a file from a later release.
void require_known_format(const Attributes& attributes);

/// "temperature_std" for "temperature".
inline std::string std_name(const std::string& name) { return name + "_std"; }
inline bool is_std_name(const std::string& name) { return lower_case(name).ends_with("_std"); }

}  // namespace backsolve
