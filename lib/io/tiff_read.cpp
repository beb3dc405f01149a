#include <backsolve/core/number.hpp>
#include <backsolve/io/json.hpp>
#include <backsolve/io/tiff.hpp>
#include <backsolve/io/tiff_handle.hpp>

#include <cstring>

namespace backsolve::io {
namespace {

struct PageLayout {
  std::size_t rows;
  std::size_t columns;
  std::size_t channels;
  std::size_t bits;
  Type type;
  bool operator==(const PageLayout&) const = default;
};

PageLayout layout_of(const TiffHandle& tiff) {
  const std::size_t bits = tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const auto format = tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
  const bool is_float = format == SAMPLEFORMAT_IEEEFP;
  const bool whole_words = bits == 8 || bits == 16 || bits == 32 || bits == 64;
  const bool packed = format == SAMPLEFORMAT_UINT && bits < 16 && bits > 0;
  if (format > SAMPLEFORMAT_VOID || (is_float ? bits != 32 && bits != 64 : !whole_words && !packed)) {
    fail("TIFF samples of {} bits in sample format {} cannot be read; save 32-bit floats", bits, format);
  }
  const Type floating = bits == 32 ? Type::float32 : Type::float64;
  return {tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH), tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH),
          tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL), bits,
          is_float ? floating : integer_type(ceil_div(bits, 8), format == SAMPLEFORMAT_INT)};
}

/// Copies `count` samples of one stored row to every `stride`-th element of `out`.
void unpack_row(const unsigned char* in, std::size_t bits, std::size_t count, unsigned char* out, std::size_t stride) {
  const std::size_t size = ceil_div(bits, 8);
  if (bits % 8 == 0 && stride == 1) {
    std::memcpy(out, in, count * size);
    return;
  }
  for (std::size_t i = 0; i < count; ++i, out += stride * size) {
    if (bits % 8 == 0) {
      std::memcpy(out, in + i * size, size);
      continue;
    }
    unsigned value = 0;  // packed from the highest bit down
    for (std::size_t bit = i * bits; bit < (i + 1) * bits; ++bit)
      value = 2 * value + ((in[bit / 8] >> (7 - bit % 8)) & 1);
    const auto word = static_cast<std::uint16_t>(value);
    if (size == 1) *out = static_cast<unsigned char>(value);
    if (size == 2) std::memcpy(out, &word, 2);
  }
}

/// Decodes the current page. A strip is a tile as wide as the page.
void read_page(const TiffHandle& tiff, const PageLayout& page, unsigned char* out) {
  TIFF* const file = tiff.get();
  if (tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR) {
    if (tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION) != COMPRESSION_JPEG) fail("YCbCr TIFF cannot be read");
    TIFFSetField(file, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  }
  const bool tiled = TIFFIsTiled(file) != 0;
  const std::size_t height = tiff.field<std::uint32_t>(tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP);
  const std::size_t width = tiled ? tiff.field<std::uint32_t>(TIFFTAG_TILEWIDTH) : page.columns;
  const bool separate = tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const std::size_t planes = separate ? page.channels : 1;
  const std::size_t row_bytes = ceil_div(width * (page.channels / planes) * page.bits, 8);
  const tmsize_t capacity = tiled ? TIFFTileSize(file) : TIFFStripSize(file);
  TiffHandle::check(capacity > 0 && height > 0 && width > 0);
  const Array buffer(Type::uint8, {static_cast<std::size_t>(capacity)});
  std::uint32_t block = 0;
  for (std::size_t plane = 0; plane < planes; ++plane) {
    for (std::size_t top = 0; top < page.rows; top += height) {
      for (std::size_t left = 0; left < page.columns; left += width, ++block) {
        const std::size_t rows = std::min(height, page.rows - top);
        const tmsize_t got = (tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(file, block, buffer.data(), capacity);
        TiffHandle::check(got >= static_cast<tmsize_t>(rows * row_bytes));
        for (std::size_t y = 0; y < rows; ++y) {
          const std::size_t element = ((top + y) * page.columns + left) * page.channels + plane;
          unpack_row(buffer.values<std::uint8_t>().data() + y * row_bytes, page.bits,
                     std::min(width, page.columns - left) * (page.channels / planes),
                     out + element * element_size(page.type), planes);
        }
      }
    }
  }
}

/// Our own description restores what the pixels alone do not say, unless another program has changed their number.
Dataset described(Variable image, const std::string& description) {
  std::optional<Dataset> ours = from_json(description);
  const Variable* stored = ours ? ours->find(ours->attributes.text("main")) : nullptr;
  if (!ours || stored == nullptr || stored->size() != image.size()) {
    Dataset dataset;
    dataset.put_main(std::move(image));
    return dataset;
  }
  image = image.reshaped(stored->axes, stored->shape);
  image.name = stored->name;
  image.attributes = stored->attributes;
  ours->put(std::move(image));
  return *ours;
}

}  // namespace

Dataset read_tiff(const FilePointer& file) {
  const auto tiff = std::make_shared<TiffHandle>(*file, "rm");
  const PageLayout page = layout_of(*tiff);
  std::vector<std::uint64_t> pages;
  std::string description;
  for (bool more = true; more; more = TIFFReadDirectory(tiff->get()) != 0) {
    if (!pages.empty() && (tiff->field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0) continue;
    if (layout_of(*tiff) != page) fail("page {} differs from the first in size or type", pages.size() + 1);
    pages.push_back(TIFFCurrentDirOffset(tiff->get()));
    if (const char* text = tiff->field<char*>(TIFFTAG_IMAGEDESCRIPTION)) description = text;
  }
  TiffHandle::check(true);
  for (const std::string& line : description.starts_with("ImageJ=") ? split(description, '\n') : Names{}) {
    if (line.starts_with("images=") && try_number(line.substr(7)) > static_cast<double>(pages.size())) {
      fail("this ImageJ stack lists only {} of its {}; save it as BigTIFF", counted(pages.size(), "page"), line);
    }
  }

  const auto read_pages = [file, tiff, page, pages](std::size_t first, std::size_t count) {
    const Array slab(page.type, {count, page.rows, page.columns, page.channels});
    for (std::size_t i = 0; i < count; ++i) {
      TiffHandle::check(TIFFSetSubDirectory(tiff->get(), pages[first + i]) != 0);
      read_page(*tiff, page, static_cast<unsigned char*>(slab.rows(i, 1).data()));
    }
    return std::vector{slab};
  };
  Variable image{"image",
                 {"frame", "y", "x"},
                 {pages.size(), page.rows, page.columns},
                 page.type,
                 {},
                 joint_readers(1, read_pages)[0]};
  if (page.channels > 1) {
    image.axes.emplace_back("colour");
    image.shape.push_back(page.channels);
  }
  if (pages.size() == 1) {
    image = image.reshaped({image.axes.begin() + 1, image.axes.end()}, {image.shape.begin() + 1, image.shape.end()});
  }
  return described(std::move(image), description);
}

}  // namespace backsolve::io
