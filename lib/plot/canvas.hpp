#pragma once

#include <backsolve/plot/colours.hpp>

#include <memory>
#include <span>
#include <string>

struct _cairo;
struct _cairo_surface;

namespace backsolve::plot {

/// In points, with y downwards.
struct Position {
  double x;
  double y;
};

struct Box {
  double left;
  double top;
  double width;
  double height;

  [[nodiscard]] double right() const { return left + width; }
  [[nodiscard]] double bottom() const { return top + height; }
  /// At shares of the width from the left, and of the height from the bottom.
  [[nodiscard]] Position at(double across, double up) const { return {left + across * width, bottom() - up * height}; }
};

/// A page in memory, as `png`, `svg` or `pdf`. The same drawing gives the same bytes.
class Canvas {
 public:
  Canvas(const std::string& format, double width, double height, double dots_per_inch);
  Canvas(const Canvas&) = delete;
  Canvas& operator=(const Canvas&) = delete;
  ~Canvas() = default;

  /// A position that is not finite breaks the line.
  void line(std::span<const Position> path, Colour colour, double width);
  void fill(std::span<const Position> outline, Colour colour, double opacity);
  void frame(const Box& box);
  void dots(std::span<const Position> centres, Colour colour, double radius);
  /// Cells of 0xAARRGGBB from the top left, with sharp edges.
  void image(const Box& box, Extent extent, std::span<const std::uint32_t> cells, double opacity = 1);

  /// Centred on its capitals' height at `at`; `anchor` is 0 for its start there and 1 for its end.
  void text(const std::string& words, Position at, double anchor, double size, bool upright = false);
  double text_width(const std::string& words, double size);

  void clip(const Box& box);
  void unclip();

  std::string finish();

 private:
  void trace(std::span<const Position> path, Colour colour, double opacity);

  std::string format_;
  double dots_per_point_;
  std::string bytes_;
  std::shared_ptr<_cairo_surface> surface_;
  std::shared_ptr<_cairo> context_;
};

}  // namespace backsolve::plot
