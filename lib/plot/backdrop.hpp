#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/core/variable.hpp>
#include <backsolve/plot/figure.hpp>

namespace backsolve::plot {

/// A point of the map, and the pixel of the photograph that shows it.
struct Match {
  double x;
  double y;
  double column;
  double row;
};
Match parse_match(std::string_view text);

/// The coordinates of a photograph's edges.
struct Edges {
  Interval x;
  Interval y;
};
Edges parse_edges(std::string_view text);

/// One picture of measurements as a grey photograph, from its least value to its largest.
Variable as_photograph(const Dataset& picture);

struct PhotoOptions {
  std::optional<Variable> photograph;  ///< (y, x, colour) of 8 bits
  std::optional<Edges> edges;
  /// Two fix a shift, a turn and a scale; three a shear too; four or more a perspective.
  std::vector<Match> matches;
  double opacity = 0.65;
};

/// Lays the panels' maps over the photograph, and widens their axes to show it. With neither edges nor matches, it lies
/// as its camera says, or else has the map's own edges.
void add_backdrop(const PhotoOptions& options, std::vector<Panel>& panels, Report& report);

}  // namespace backsolve::plot
