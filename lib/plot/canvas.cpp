#include <backsolve/core/error.hpp>
#include <backsolve/plot/canvas.hpp>

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <cairo.h>
#include <png.h>

#include <cmath>

namespace backsolve::plot {
namespace {

constexpr double longest_side = 16000;

cairo_status_t append_bytes(void* bytes, const unsigned char* data, unsigned length) {
  static_cast<std::string*>(bytes)->append(reinterpret_cast<const char*>(data), length);
  return CAIRO_STATUS_SUCCESS;
}

/// Cairo's own writer compresses hard, which takes longer than all the rest of a plot.
std::string encode_png(cairo_surface_t* surface) {
  cairo_surface_flush(surface);
  png_image header{};
  header.version = PNG_IMAGE_VERSION;
  header.width = static_cast<png_uint_32>(cairo_image_surface_get_width(surface));
  header.height = static_cast<png_uint_32>(cairo_image_surface_get_height(surface));
  header.format = PNG_FORMAT_RGB;
  header.flags = PNG_IMAGE_FLAG_FAST;
  const auto* pixels = reinterpret_cast<const std::uint32_t*>(cairo_image_surface_get_data(surface));
  std::vector<unsigned char> rgb(std::size_t{3} * header.width * header.height);
  for (std::size_t i = 0; i < rgb.size() / 3; ++i) {
    for (unsigned c = 0; c < 3; ++c) rgb[3 * i + c] = static_cast<unsigned char>(pixels[i] >> (16 - 8 * c));
  }
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&header, bytes.data(), &size, 0, rgb.data(), 0, nullptr) == 0)
    fail("cannot encode the PNG");
  bytes.resize(size);
  return bytes;
}

void set_colour(cairo_t* context, Colour colour, double opacity = 1) {
  const auto channel = [=](unsigned shift) { return static_cast<double>((colour >> shift) & 0xFFU) / 255; };
  cairo_set_source_rgba(context, channel(16), channel(8), channel(0), opacity);
}

}  // namespace

Canvas::Canvas(const std::string& format, double width, double height, double dots_per_inch)
    : format_(format), dots_per_point_(dots_per_inch / 72) {
  if (std::max(width, height) * dots_per_point_ > longest_side)
    fail_usage("a picture may be {} dots on a side; lower --dpi or --panels", longest_side);
  const auto dots = [&](double points) { return static_cast<int>(std::ceil(points * dots_per_point_)); };
  cairo_surface_t* surface =
      format == "png" ? cairo_image_surface_create(CAIRO_FORMAT_RGB24, dots(width), dots(height))
                      : (format == "pdf" ? cairo_pdf_surface_create_for_stream : cairo_svg_surface_create_for_stream)(
                            append_bytes, &bytes_, width, height);
  surface_ = {surface, cairo_surface_destroy};
  context_ = {cairo_create(surface), cairo_destroy};
  cairo_t* context = context_.get();
  if (format == "pdf") cairo_pdf_surface_set_metadata(surface, CAIRO_PDF_METADATA_CREATE_DATE, "2000-01-01T00:00:00Z");
  if (format == "svg") cairo_svg_surface_set_document_unit(surface, CAIRO_SVG_UNIT_PT);
  if (format == "png") cairo_scale(context, dots_per_point_, dots_per_point_);
  set_colour(context, paper);
  cairo_paint(context);
  cairo_select_font_face(context, "DejaVu Sans", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
  const std::unique_ptr<cairo_font_options_t, decltype(&cairo_font_options_destroy)> font(cairo_font_options_create(),
                                                                                          cairo_font_options_destroy);
  cairo_font_options_set_antialias(font.get(), CAIRO_ANTIALIAS_GRAY);
  cairo_font_options_set_hint_metrics(font.get(), CAIRO_HINT_METRICS_OFF);
  cairo_font_options_set_hint_style(font.get(), CAIRO_HINT_STYLE_NONE);
  cairo_set_font_options(context, font.get());
  cairo_set_line_join(context, CAIRO_LINE_JOIN_BEVEL);
}

void Canvas::trace(std::span<const Position> path, Colour colour, double opacity) {
  set_colour(context_.get(), colour, opacity);
  for (const auto [x, y] : path) {
    // Cairo's fixed-point coordinates wrap around far outside the page.
    if (std::isfinite(x + y)) cairo_line_to(context_.get(), std::clamp(x, -3e4, 3e4), std::clamp(y, -3e4, 3e4));
    if (!std::isfinite(x + y)) cairo_new_sub_path(context_.get());
  }
}

void Canvas::line(std::span<const Position> path, Colour colour, double width) {
  trace(path, colour, 1);
  cairo_set_line_width(context_.get(), width);
  cairo_stroke(context_.get());
}

void Canvas::fill(std::span<const Position> outline, Colour colour, double opacity) {
  trace(outline, colour, opacity);
  cairo_fill(context_.get());
}

void Canvas::frame(const Box& box) {
  line(std::array{box.at(0.5, 0), box.at(1, 0), box.at(1, 1), box.at(0, 1), box.at(0, 0), box.at(0.5, 0)}, ink, 0.6);
}

void Canvas::dots(std::span<const Position> centres, Colour colour, double radius) {
  set_colour(context_.get(), colour);
  for (const auto [x, y] : centres) {
    if (!(std::abs(x) + std::abs(y) < 3e4)) continue;
    cairo_arc(context_.get(), x, y, radius, 0, 2 * pi);
    cairo_fill(context_.get());
  }
}

void Canvas::image(const Box& box, Extent extent, std::span<const std::uint32_t> cells, double opacity) {
  cairo_t* context = context_.get();
  // Some viewers of SVG and PDF smooth a coarse image whatever it asks for, so its cells are enlarged first.
  const auto zoom = [&](std::size_t length) { return format_ == "png" ? 1 : ceil_div(600, length); };
  const Extent enlarged{extent.rows * zoom(extent.rows), extent.columns * zoom(extent.columns)};
  const std::shared_ptr<cairo_surface_t> picture(
      cairo_image_surface_create(CAIRO_FORMAT_ARGB32, static_cast<int>(enlarged.columns),
                                 static_cast<int>(enlarged.rows)),
      cairo_surface_destroy);
  auto* out = reinterpret_cast<std::uint32_t*>(cairo_image_surface_get_data(picture.get()));
  if (out == nullptr) throw std::bad_alloc();
  for (std::size_t row = 0; row < enlarged.rows; ++row) {
    for (const std::uint32_t cell : cells.subspan(row / zoom(extent.rows) * extent.columns, extent.columns))
      out = std::fill_n(out, enlarged.columns / extent.columns, cell);
  }
  cairo_surface_mark_dirty(picture.get());
  const auto columns = static_cast<double>(enlarged.columns);
  const auto rows = static_cast<double>(enlarged.rows);
  cairo_save(context);
  cairo_translate(context, box.left, box.top);
  cairo_scale(context, box.width / columns, box.height / rows);
  cairo_set_source_surface(context, picture.get(), 0, 0);
  const bool shrinks = format_ == "png" && columns > box.width * dots_per_point_ && rows > box.height * dots_per_point_;
  cairo_pattern_set_filter(cairo_get_source(context), shrinks ? CAIRO_FILTER_GOOD : CAIRO_FILTER_NEAREST);
  cairo_rectangle(context, 0, 0, columns, rows);
  cairo_clip(context);
  cairo_paint_with_alpha(context, opacity);
  cairo_restore(context);
}

double Canvas::text_width(const std::string& words, double size) {
  cairo_text_extents_t extents{};
  cairo_set_font_size(context_.get(), size);
  cairo_text_extents(context_.get(), printable(words, 200).c_str(), &extents);
  return extents.x_advance;
}

void Canvas::text(const std::string& words, Position at, double anchor, double size, bool upright) {
  cairo_t* context = context_.get();
  const double width = text_width(words, size);
  cairo_save(context);
  set_colour(context, ink);
  cairo_translate(context, at.x, at.y);
  if (upright) cairo_rotate(context, -pi / 2);
  cairo_move_to(context, -anchor * width, 0.36 * size);
  cairo_show_text(context, printable(words, 200).c_str());
  cairo_new_path(context);
  cairo_restore(context);
}

void Canvas::clip(const Box& box) {
  cairo_rectangle(context_.get(), box.left, box.top, box.width, box.height);
  cairo_clip(context_.get());
}

void Canvas::unclip() { cairo_reset_clip(context_.get()); }

std::string Canvas::finish() {
  const cairo_status_t status = cairo_status(context_.get());
  if (status != CAIRO_STATUS_SUCCESS) fail("cannot draw: {}", cairo_status_to_string(status));
  if (format_ == "png") return encode_png(surface_.get());
  cairo_surface_finish(surface_.get());
  return bytes_;
}

}  // namespace backsolve::plot
