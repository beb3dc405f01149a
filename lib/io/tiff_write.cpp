#include <backsolve/core/frames.hpp>
#include <backsolve/io/formats.hpp>
#include <backsolve/io/json.hpp>
#include <backsolve/io/tiff.hpp>
#include <backsolve/io/tiff_handle.hpp>

namespace backsolve::io {
namespace {

void write_page(const TiffHandle& tiff, const Array& page, std::size_t channels, const std::string& description) {
  TIFF* const file = tiff.get();
  const std::size_t columns = page.shape()[page.shape().size() - (channels > 1 ? 2 : 1)];
  const std::size_t rows = page.size() / (columns * channels);
  TIFFSetField(file, TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(columns));
  TIFFSetField(file, TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(rows));
  TIFFSetField(file, TIFFTAG_ROWSPERSTRIP, static_cast<std::uint32_t>(rows));
  TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, 32);
  TIFFSetField(file, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
  TIFFSetField(file, TIFFTAG_SAMPLESPERPIXEL, static_cast<int>(channels));
  TIFFSetField(file, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  TIFFSetField(file, TIFFTAG_PHOTOMETRIC, channels >= 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  if (!description.empty()) TIFFSetField(file, TIFFTAG_IMAGEDESCRIPTION, description.c_str());
  const auto bytes = static_cast<tmsize_t>(page.size() * sizeof(float));
  TiffHandle::check(TIFFWriteRawStrip(file, 0, page.data(), bytes) == bytes && TIFFWriteDirectory(file) != 0);
}

}  // namespace

void write_tiff(const Dataset& dataset, const File& file, Report& report) {
  const Variable image = dataset.main();
  if (!is_real(image.type) || image.rank() == 0 || image.size() == 0) {
    fail("TIFF holds real pictures, and '{}' is {} of {}; write HDF5", image.name, describe(image.shape),
         type_name(image.type));
  }
  Dataset kept = dataset.derived(image);
  note_left_out(dataset, kept, "TIFF", report);
  const bool has_colour = image.rank() > 2 && image.axes.back() == "colour";
  const Variable pages = as_stack(image, has_colour ? 3 : 2);
  const bool past_four_gigabytes = image.size() * sizeof(float) + pages.rows() * 512 > 3'500'000'000;
  const TiffHandle tiff(file, past_four_gigabytes ? "w8" : "w");
  std::string description;
  pages.for_each_slab([&](std::size_t first, const Array& slab) {
    const Array floats = slab.as(Type::float32);
    for (std::size_t i = 0; i < slab.shape()[0]; ++i) {
      // Programs look on the first page. A status that arises later goes on the last, which our reader prefers.
      const bool has_news = first + i + 1 == pages.rows() && report.status() != kept.attributes.text("status");
      description.clear();
      if (first + i == 0 || has_news) {
        kept.attributes = final_attributes(kept, report);
        description = to_json(kept, image.name);
      }
      write_page(tiff, floats.rows(i, 1), has_colour ? image.shape.back() : 1, description);
    }
    report.progress(first + slab.shape()[0], pages.rows());
  });
}

}  // namespace backsolve::io
