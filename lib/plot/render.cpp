#include <backsolve/plot/canvas.hpp>
#include <backsolve/plot/render.hpp>
#include <backsolve/plot/ticks.hpp>

#include <cmath>

namespace backsolve::plot {
namespace {

// In points.
constexpr double tick_font = 8;
constexpr double label_font = 9;
constexpr double title_font = 11;
constexpr double tick_length = 3;
constexpr double bar_gap = 9;
constexpr double bar_width = 9;
constexpr double legend_row = 11;
constexpr double digit_width = 0.64 * tick_font;

double share_of(const Axis& axis, double value) {
  return (value - axis.range.low) / (axis.range.high - axis.range.low);
}

double widest_mark(const Ticks& ticks) {
  std::size_t characters = 0;
  for (const Tick& tick : ticks.marks)
    characters = std::max(characters, tick.label.size() - (tick.label.starts_with("−") ? 2 : 0));
  return digit_width * static_cast<double>(characters);
}

Ticks vertical_ticks(const Axis& axis, double height) { return choose_ticks(axis, std::clamp(height / 22, 3.0, 9.0)); }

/// The room that an upright axis takes beside its box.
double vertical_axis_width(const Axis& axis, double height) {
  return tick_length + widest_mark(vertical_ticks(axis, height)) + 2 * label_font + 2;
}

/// On the left of `box` if `side` is −1, and on its right if 1.
void draw_vertical_axis(Canvas& canvas, const Box& box, const Axis& axis, double side) {
  const Ticks ticks = vertical_ticks(axis, box.height);
  const double edge = side < 0 ? box.left : box.right();
  for (const Tick& tick : ticks.marks) {
    const double y = box.at(0, tick.share).y;
    canvas.line(std::array{Position{edge, y}, Position{edge + side * tick_length, y}}, ink, 0.6);
    canvas.text(tick.label, {edge + side * (tick_length + 2), y}, side < 0 ? 1 : 0, tick_font);
  }
  const double size =
      std::clamp(label_font * (box.height + 30) / canvas.text_width(ticks.label, label_font), 6.0, label_font);
  canvas.text(ticks.label, {edge + side * (tick_length + widest_mark(ticks) + label_font + 2), box.at(0, 0.5).y}, 0.5,
              size, true);
}

void draw_horizontal_axis(Canvas& canvas, const Box& box, const Axis& axis) {
  const Ticks ticks = choose_ticks(axis, std::min(9.0, box.width / (widest_mark(choose_ticks(axis, 8)) + 12)));
  for (const Tick& tick : ticks.marks) {
    const Position foot = box.at(tick.share, 0);
    canvas.line(std::array{foot, Position{foot.x, foot.y + tick_length}}, ink, 0.6);
    canvas.text(tick.label, {foot.x, foot.y + tick_length + 6.5}, 0.5, tick_font);
  }
  canvas.text(ticks.label, {box.at(0.5, 0).x, box.bottom() + 23}, 0.5, label_font);
}

void draw_map(Canvas& canvas, const Box& box, const Panel& panel) {
  const Map& map = *panel.map;
  constexpr std::size_t shades = 1024;
  std::vector<std::uint32_t> ramp(shades);  // from the top of the bar
  for (std::size_t i = 0; i < shades; ++i)
    ramp[i] = opaque | colour_at(map.colours, 1 - static_cast<double>(i) / (shades - 1));
  std::vector<std::uint32_t> cells;
  cells.reserve(map.values.size());
  for (std::size_t row = map.extent.rows; row-- > 0;) {
    for (const double value : std::span(map.values).subspan(row * map.extent.columns, map.extent.columns)) {
      const double depth = 1 - std::clamp(share_of(map.scale, value), 0.0, 1.0);
      const bool is_blank = std::isnan(depth) || (map.underlay && value < map.scale.range.low);
      cells.push_back(is_blank ? (map.underlay ? 0 : opaque | paper)
                               : ramp[static_cast<std::size_t>(depth * (shades - 1))]);
    }
  }
  if (const auto& under = map.underlay) {
    canvas.image(box, under->backdrop->extent, under->backdrop->cells);
    const Position first = box.at(share_of(panel.x, under->x.low), share_of(panel.y, under->y.high));
    const Position last = box.at(share_of(panel.x, under->x.high), share_of(panel.y, under->y.low));
    canvas.image({first.x, first.y, last.x - first.x, last.y - first.y}, map.extent, cells, under->opacity);
  } else {
    canvas.image(box, map.extent, cells);
  }
  const Box bar{box.right() + bar_gap, box.top, bar_width, box.height};
  canvas.image(bar, {shades, 1}, ramp);
  canvas.frame(bar);
  draw_vertical_axis(canvas, bar, map.scale, 1);
}

/// A long line keeps, of each run of points, the lowest and the highest: all that can be seen of it.
std::vector<Position> envelope(std::vector<Position> path) {
  const std::size_t run = path.size() / 1000;
  if (run < 4) return path;
  std::vector<Position> kept;
  for (std::size_t first = 0; first < path.size(); first += run) {
    const auto [low, high] = std::ranges::minmax_element(
        std::span(path).subspan(first, std::min(run, path.size() - first)), {}, &Position::y);
    kept.insert(kept.end(), {*std::min(low, high), *std::max(low, high)});
  }
  return kept;
}

void draw_curve(Canvas& canvas, const Box& box, const Panel& panel, const Curve& curve, Colour colour) {
  const auto trace = [&](double deviations) {
    std::vector<Position> path(curve.x.size());
    for (std::size_t i = 0; i < path.size(); ++i) {
      path[i] = box.at(share_of(panel.x, curve.x[i]),
                       share_of(panel.y, curve.y[i] + (deviations == 0 ? 0 : deviations * curve.spread[i])));
    }
    return path;
  };
  if (!curve.spread.empty()) {
    std::vector<Position> upper = trace(2);
    const std::vector<Position> lower = trace(-2);
    for (std::size_t i = 0; i < upper.size() && curve.as_points; ++i)
      canvas.line(std::array{lower[i], upper[i]}, colour, 0.8);
    upper.insert(upper.end(), lower.rbegin(), lower.rend());
    std::erase_if(upper, [](Position position) { return !std::isfinite(position.x + position.y); });
    if (!curve.as_points) canvas.fill(upper, colour, 0.22);
  }
  if (curve.as_points) {
    canvas.dots(trace(0), colour, curve.x.size() > 2000 ? 0.6 : (curve.x.size() > 30 ? 1.5 : 2.3));
  } else {
    canvas.line(envelope(trace(0)), colour, curve.x.size() > 2000 ? 0.5 : 1.2);
  }
}

Names legend_of(const Panel& panel) {
  Names entries;
  for (const Curve& curve : panel.curves) {
    if (!curve.label.empty()) entries.push_back(curve.label);
  }
  if (std::ranges::any_of(panel.curves, [](const Curve& curve) { return !curve.spread.empty(); }))
    entries.emplace_back("±2 std");
  return entries;
}

/// Beside the panel, where it hides no data.
void draw_legend(Canvas& canvas, const Box& box, const Panel& panel) {
  const Names entries = legend_of(panel);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const bool is_band = i >= panel.curves.size() || panel.curves[i].label.empty();
    const double thickness = !is_band ? 3 : (panel.curves[0].as_points ? 0.8 : 7);
    const Box swatch{box.right() + bar_gap,
                     box.top + legend_row * static_cast<double>(i) + (legend_row - thickness) / 2, 10, thickness};
    canvas.fill(std::array{swatch.at(0, 0), swatch.at(1, 0), swatch.at(1, 1), swatch.at(0, 1)},
                curve_colour(is_band ? 0 : i), thickness > 3 ? 0.22 : 1);
    canvas.text(entries[i], {swatch.right() + 4, swatch.at(0, 0.5).y}, 0, tick_font);
  }
}

void draw_panel(Canvas& canvas, const Box& box, const Panel& panel) {
  if (panel.map) draw_map(canvas, box, panel);
  canvas.clip(box);
  // Clouds of points lie under the lines, and single points on top.
  for (const int layer : {0, 1, 2}) {
    for (std::size_t i = 0; i < panel.curves.size(); ++i) {
      const Curve& curve = panel.curves[i];
      if (layer == (!curve.as_points ? 1 : curve.x.size() > 300 ? 0 : 2))
        draw_curve(canvas, box, panel, curve, curve_colour(i));
    }
  }
  canvas.unclip();
  canvas.frame(box);
  draw_horizontal_axis(canvas, box, panel.x);
  draw_vertical_axis(canvas, box, panel.y, -1);
  draw_legend(canvas, box, panel);
  canvas.text(panel.title, {box.at(0.5, 1).x, box.top - 9}, 0.5, label_font);
}

}  // namespace

std::string render(const Figure& figure, const std::string& format, const PageOptions& options) {
  const std::size_t count = figure.panels.size();
  const double aspect = std::ranges::max_element(figure.panels, {}, &Panel::aspect)->aspect;
  const auto wanted_columns =
      static_cast<std::size_t>(std::ceil(std::sqrt(static_cast<double>(count) * std::min(aspect + 0.3, 1.0))));
  const std::size_t rows = ceil_div(count, count <= 3 && aspect > 0.5 ? count : wanted_columns);
  const std::size_t columns = ceil_div(count, rows);
  const double usual_width = (count == 1 ? 110 : (columns <= 2 ? 70 : 52)) / std::max(1.0, aspect);
  const double width = options.panel_width.value_or(usual_width) * 72 / 25.4;
  const double height = aspect * width;

  double left = 0;
  double right = 14;
  double top = 8;
  for (const Panel& panel : figure.panels) {
    left = std::max(left, vertical_axis_width(panel.y, height));
    if (panel.map) right = std::max(right, bar_gap + bar_width + vertical_axis_width(panel.map->scale, height) + 4);
    for (const std::string& entry : legend_of(panel))
      right = std::max(right, bar_gap + 18 + digit_width * static_cast<double>(printable(entry).size()));
    if (!panel.title.empty()) top = 20;
  }
  const double heading = figure.title.empty() ? 2 : 2 * title_font;
  const Position cell{left + width + right, top + height + 33};
  const double page_width = cell.x * static_cast<double>(columns);
  Canvas canvas(format, page_width, heading + cell.y * static_cast<double>(rows), options.dots_per_inch);
  canvas.text(figure.title, {page_width / 2, title_font + 2}, 0.5,
              std::min(title_font, title_font * (page_width - 10) / canvas.text_width(figure.title, title_font)));
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t row = i / columns;
    const Box box{cell.x * static_cast<double>(i % columns) + left, heading + cell.y * static_cast<double>(row) + top,
                  width, figure.panels[i].aspect * width};
    draw_panel(canvas, box, figure.panels[i]);
  }
  return canvas.finish();
}

}  // namespace backsolve::plot
