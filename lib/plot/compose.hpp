#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/plot/backdrop.hpp>

namespace backsolve::plot {

enum class PlotKind : std::uint8_t { map, curves };
inline const Names kind_names{"map", "curves"};

struct PlotOptions {
  std::optional<PlotKind> kind;
  std::string title;
  std::optional<Interval> range;  ///< Of the colours, or of the curves' values.
  std::optional<Colours> colours;
  bool linear = false;        ///< Sound as it is, not in decibels.
  double dynamic_range = 15;  ///< In decibels below each sound map's maximum.
  std::size_t panels = 12;    ///< The most; more frames are thinned evenly.
  std::string x;              ///< A table's columns.
  Names y;
  std::string by;
  std::vector<std::pair<std::string, Dataset>> overlays;  ///< Tables to draw on the same panels, with their labels.
  PhotoOptions photo;
};

/// Chooses a figure for a dataset: maps for pictures and grids, curves for tables and recordings.
Figure compose(const Dataset& input, const PlotOptions& options, Report& report);

// Its parts.
std::vector<Panel> map_panels(const Dataset& dataset, const PlotOptions& options, Report& report);
std::vector<Panel> curve_panels(const Dataset& dataset, const PlotOptions& options, Report& report);

/// "temperature (°C)"
std::string labelled(const std::string& name, const std::string& units);
/// The values as real numbers: a complex field by its size.
std::vector<double> drawn_values(const Variable& variable);
std::string value_label(const Variable& variable);
/// "frequency = 4000 Hz", or "frame 3" on an axis without coordinates.
std::string position_label(const Dataset& dataset, const std::string& axis, std::size_t index);
/// Up to `most` of `count` positions, evenly from the first to the last.
std::vector<std::size_t> thinned(std::size_t count, std::size_t most);
/// Grows `range` to hold the finite values.
void include(Interval& range, const std::vector<double>& values);
/// A range that can be drawn, if this one is empty or a single value.
Interval drawable(Interval range);

}  // namespace backsolve::plot
