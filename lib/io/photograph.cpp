#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/io/flir.hpp>
#include <backsolve/io/photograph.hpp>
#include <backsolve/io/png.hpp>

#include <libexif/exif-data.h>
#include <turbojpeg.h>

namespace backsolve::io {
namespace {

/// Exif's orientations 2 to 4 mirror the columns, both axes and the rows; 5 to 8 are 1 to 4 after a transposition.
Array upright(const Array& stored, std::string_view jpeg) {
  const std::shared_ptr<ExifData> exif(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(jpeg.data()), jpeg.size()), exif_data_unref);
  const ExifEntry* entry = exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  const int orientation =
      entry != nullptr && entry->size >= 2 ? exif_get_short(entry->data, exif_data_get_byte_order(exif.get())) : 1;
  if (orientation < 2 || orientation > 8) return stored;
  const bool transposed = orientation > 4;
  const int mirror = (orientation - 1) % 4;
  const std::size_t rows = stored.shape()[transposed ? 1 : 0];
  const std::size_t columns = stored.shape()[transposed ? 0 : 1];
  Array shown(Type::uint8, {rows, columns, 3});
  const auto from = stored.values<std::uint8_t>();
  const auto to = shown.values<std::uint8_t>();
  for (std::size_t i = 0; i < rows * columns; ++i) {
    const std::size_t y = mirror >= 2 ? rows - 1 - i / columns : i / columns;
    const std::size_t x = mirror == 1 || mirror == 2 ? columns - 1 - i % columns : i % columns;
    std::copy_n(&from[3 * (transposed ? x * rows + y : y * columns + x)], 3, &to[3 * i]);
  }
  return shown;
}

Array decode(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG")) return decode_png(bytes, PngSamples::colour);
  if (!bytes.starts_with("\xFF\xD8")) fail("a photograph must be a PNG or a JPEG");
  const std::shared_ptr<void> decoder(tjInitDecompress(), tjDestroy);
  const auto check = [&](int status) {
    if (status != 0) fail("the JPEG cannot be read: {}", tjGetErrorStr2(decoder.get()));
  };
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
  int width = 0;
  int height = 0;
  int unused = 0;
  check(tjDecompressHeader3(decoder.get(), data, bytes.size(), &width, &height, &unused, &unused));
  if (width <= 0 || height <= 0) fail("the JPEG holds no picture");
  require_memory(6.0 * width * height, "the photograph");
  const Array stored(Type::uint8, {static_cast<std::size_t>(height), static_cast<std::size_t>(width), 3});
  check(tjDecompress2(decoder.get(), data, bytes.size(), stored.values<std::uint8_t>().data(), width, 0, height,
                      TJPF_RGB, 0));
  return upright(stored, bytes);
}

}  // namespace

Variable read_photograph(const std::string& path) {
  return at_place(display_name(path), [&] {
    const FilePointer file = File::open(path);
    require_memory(static_cast<double>(file->size()), "the photograph");
    Variable visible;
    if (is_flir_jpeg(*file)) visible = visible_file(read_flir_jpeg(*file));
    Variable photograph = Variable::of("photograph", {"y", "x", "colour"},
                                       decode(visible.reader ? bytes_of(visible) : file->read(0, file->size())));
    photograph.attributes = visible.attributes;
    return photograph;
  });
}

}  // namespace backsolve::io
