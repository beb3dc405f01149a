#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/units.hpp>
#include <backsolve/equation/problem.hpp>
#include <backsolve/numeric/matrix.hpp>

namespace backsolve::equation {

/// The rows of a table, or points of a grid, at which one field is observed.
struct Measurements {
  Dataset table;            ///< A grid as a table.
  std::vector<Index> rows;  ///< Of that table.
  Matrix points;            ///< (rows, places)
  Vector values;
  Vector noise;  ///< The field's `_std`, or NaN.
};

/// The units in which each field and coordinate was first seen. Later data is converted to them.
using KnownUnits = std::map<std::string, std::string>;

/// Whether one of the columns holds the coordinate `letter`. In capitals it does so if the whole header is in capitals:
/// a T among small letters is more likely a temperature.
bool names_coordinate(const Names& columns, const std::string& letter, const Problem& problem);

/// A coordinate of the measurements.
struct Place {
  std::string name;
  std::optional<double> otherwise = {};  ///< Without a column. Such data is a state, whose `_std` may be zero.
};

/// Finds a dataset's columns for a problem's fields, and notes which it has used. Names match in any letter case where
/// that is unambiguous, a complex variable serves for its two parts, and an empty cell is not observed.
class MeasurementReader {
 public:
  /// `names` are all those of the fields and coordinates. An axis called `experiment` needs no coordinates.
  MeasurementReader(const Dataset& data, const Problem& problem, Names names, KnownUnits& units,
                    std::string experiment = "experiment");

  /// Nothing if the field has no column. Fails if a place has none, or a row is outside the problem's ranges.
  std::optional<Measurements> read(const std::string& field, const std::vector<Place>& places);

  /// Fails if a field without a column is more likely misspelt than hidden. `is_known` says that the problem gives it.
  void allow_hidden(const std::string& field, bool is_known) const;
  void mark_used(const std::string& column) { used_.push_back(column); }

  [[noreturn]] static void lacks(const Dataset& table, const std::string& name, const std::string& more = "");

 private:
  Vector numbers(const Dataset& table, const Place& place, Index count);
  UnitConversion to_known_units(const std::string& name, const std::string& units);

  const Dataset& data_;
  const Problem& problem_;
  Names names_;
  KnownUnits& units_;
  std::string experiment_;
  Names used_;
};

}  // namespace backsolve::equation
