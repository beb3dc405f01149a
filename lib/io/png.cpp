#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/io/png.hpp>

#include <png.h>

#include <bit>

namespace backsolve::io {
namespace {

class PngReader {
 public:
  explicit PngReader(std::string_view bytes) : rest_(bytes) {
    png_set_read_fn(png_, &rest_, [](png_structp self, png_bytep into, std::size_t count) {
      auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(self));
      if (count > rest.size()) png_error(self, "");
      std::copy_n(rest.begin(), count, into);
      rest.remove_prefix(count);
    });
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  /// libpng leaves `step` by a long jump, so that must own nothing.
  template <class Step>
  void run(const Step& step) {
    if (setjmp(png_jmpbuf(png_)) != 0) fail("the PNG is cut short or damaged");
    step(png_, info_);
  }

 private:
  std::string_view rest_;
  png_structp png_ = png_create_read_struct(
      PNG_LIBPNG_VER_STRING, nullptr, [](png_structp self, png_const_charp) { png_longjmp(self, 1); },
      [](png_structp, png_const_charp) {});
  png_infop info_ = png_create_info_struct(png_);
};

}  // namespace

Array decode_png(std::string_view bytes, PngSamples wanted) {
  PngReader reader(bytes);
  Shape shape(3);
  bool is_wide = false;
  reader.run([&](png_structp png, png_infop info) {
    png_read_info(png, info);
    png_set_packing(png);
    png_set_strip_alpha(png);
    png_set_interlace_handling(png);
    if (std::endian::native == std::endian::little) png_set_swap(png);
    if (wanted == PngSamples::colour) {
      png_set_expand(png);
      png_set_scale_16(png);
      png_set_gray_to_rgb(png);
    } else if ((png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR) != 0) {
      fail("a colour PNG holds colours for the eye; use a TIFF of the measured values, or a grey PNG");
    }
    png_read_update_info(png, info);
    shape = {png_get_image_height(png, info), png_get_image_width(png, info), png_get_channels(png, info)};
    is_wide = png_get_bit_depth(png, info) == 16;
  });
  require_memory(2 * static_cast<double>(element_count(shape)), "a PNG of " + describe(shape));
  if (wanted == PngSamples::grey) shape.pop_back();
  Array samples(is_wide ? Type::uint16 : Type::uint8, shape);
  std::vector<png_bytep> rows(shape[0]);
  for (std::size_t y = 0; y < rows.size(); ++y) rows[y] = static_cast<png_bytep>(samples.rows(y, 1).data());
  reader.run([&](png_structp png, png_infop /*info*/) { png_read_image(png, rows.data()); });
  return samples;
}

Dataset read_png(const File& file) {
  Dataset dataset;
  dataset.put_main(Variable::of("image", {"y", "x"}, decode_png(file.read(0, file.size()), PngSamples::grey)));
  return dataset;
}

}  // namespace backsolve::io
