#include <backsolve/core/error.hpp>
#include <backsolve/core/frames.hpp>
#include <backsolve/io/flir.hpp>
#include <backsolve/io/png.hpp>

#include <bit>
#include <cstring>
#include <filesystem>
#include <map>

namespace backsolve::io {
namespace {

using namespace std::string_view_literals;

/// A bounds-checked view of a record in one byte order.
struct Record {
  std::string_view bytes;
  bool big_endian = false;

  [[nodiscard]] std::string_view part(std::size_t offset, std::size_t count) const {
    if (offset > bytes.size() || count > bytes.size() - offset) fail("the FLIR data is cut short or damaged");
    return bytes.substr(offset, count);
  }

  template <class T>
  [[nodiscard]] T get(std::size_t offset) const {
    std::array<char, sizeof(T)> raw{};
    std::ranges::copy(part(offset, sizeof(T)), raw.begin());
    if (big_endian != (std::endian::native == std::endian::big)) std::ranges::reverse(raw);
    return std::bit_cast<T>(raw);
  }
};

/// The image and camera records each begin with the number 2 in their own byte order.
Record self_ordered(std::string_view bytes) { return {bytes, Record{bytes}.get<std::uint16_t>(0) != 2}; }

/// Yields up to `count` bytes from `offset` of an FFF block.
using BlockSource = std::function<std::string(std::size_t offset, std::size_t count)>;

struct Directory {
  struct Entry {
    std::uint16_t subtype = 0;
    std::size_t offset = 0;
    std::size_t length = 0;
  };
  Entry image;
  Entry camera;
  Entry visible;
  Entry inset;
  std::size_t end = 0;
};

Directory read_directory(const BlockSource& block) {
  const std::string start = block(0, 0x20);
  if (!start.starts_with("FFF\0"sv)) fail("the FLIR data is cut short or damaged");
  const std::uint32_t version = Record{start}.get<std::uint32_t>(0x14);
  const Record header{start, version < 100 || version > 199};
  const std::size_t offset = header.get<std::uint32_t>(0x18);
  const std::size_t size = std::size_t{32} * header.get<std::uint32_t>(0x1c);
  const std::string listing = block(offset, size);
  const Record entries{listing, header.big_endian};
  Directory directory;
  directory.end = offset + size;
  for (std::size_t at = 0; at < size; at += 32) {
    const auto type = entries.get<std::uint16_t>(at);
    if (type == 0) continue;
    const Directory::Entry entry{entries.get<std::uint16_t>(at + 2), entries.get<std::uint32_t>(at + 0x0c),
                                 entries.get<std::uint32_t>(at + 0x10)};
    if (type == 1) directory.image = entry;
    if (type == 0x0e) directory.visible = entry;
    if (type == 0x2a) directory.inset = entry;
    if (type == 0x20) directory.camera = entry;
    directory.end = std::max(directory.end, entry.offset + entry.length);
  }
  if (directory.image.length == 0 || directory.camera.length == 0) fail("this FLIR file holds no radiometric image");
  if (directory.image.subtype == 4) fail("FLIR's JPEG-LS sequences (.csq) cannot be read; export a .seq");
  return directory;
}

/// The 16-bit samples of a PNG, as stored: they are in the record's byte order, not in PNG's.
std::string png_samples(std::string_view png, Extent extent) {
  const Array samples = decode_png(png, PngSamples::grey);
  if (samples.type() != Type::uint16 || samples.shape() != extent.shape()) fail("the FLIR image is damaged");
  std::string stored;
  stored.reserve(2 * samples.size());
  for (const std::uint16_t sample : samples.values<std::uint16_t>()) {
    stored.push_back(static_cast<char>(sample >> 8U));
    stored.push_back(static_cast<char>(sample));
  }
  return stored;
}

Array read_counts(const BlockSource& block, const Directory& directory) {
  const std::string bytes = block(directory.image.offset, directory.image.length);
  Record record = self_ordered(bytes);
  const Extent extent{record.get<std::uint16_t>(4), record.get<std::uint16_t>(2)};
  if (extent.size() == 0 || extent.size() > 1000 * bytes.size()) fail("the FLIR image is damaged");
  const std::string_view payload = record.part(0x20, bytes.size() - 0x20);
  const std::string samples = directory.image.subtype == 3 ? png_samples(payload, extent) : std::string(payload);
  record.bytes = samples;
  Array counts(Type::uint16, extent.shape());
  std::ranges::copy(record.part(0, 2 * extent.size()), static_cast<char*>(counts.data()));
  if (record.big_endian != (std::endian::native == std::endian::big)) {
    for (std::uint16_t& count : counts.values<std::uint16_t>()) count = __builtin_bswap16(count);
  }
  return counts;
}

Attributes read_settings(const BlockSource& block, const Directory& directory) {
  const std::string bytes = block(directory.camera.offset, directory.camera.length);
  const Record camera = self_ordered(bytes);
  constexpr std::array<std::pair<const char*, std::size_t>, 16> fields{{{"emissivity", 0x20},
                                                                        {"distance", 0x24},
                                                                        {"reflected_temperature", 0x28},
                                                                        {"air_temperature", 0x2c},
                                                                        {"window_temperature", 0x30},
                                                                        {"window_transmission", 0x34},
                                                                        {"planck_r1", 0x58},
                                                                        {"planck_b", 0x5c},
                                                                        {"planck_f", 0x60},
                                                                        {"air_alpha1", 0x70},
                                                                        {"air_alpha2", 0x74},
                                                                        {"air_beta1", 0x78},
                                                                        {"air_beta2", 0x7c},
                                                                        {"air_x", 0x80},
                                                                        {"highest_temperature", 0x90},
                                                                        {"planck_r2", 0x30c}}};
  Attributes settings{{"response", "planck"}, {"temperature_units", "degC"}};
  for (const auto& [name, offset] : fields) settings[name] = double{camera.get<float>(offset)};
  const double humidity = camera.get<float>(0x3c);
  settings["humidity"] = humidity > 2 ? humidity / 100 : humidity;
  settings["planck_o"] = static_cast<double>(camera.get<std::int32_t>(0x308));
  settings["saturation"] = static_cast<double>(camera.get<std::uint16_t>(0x312));
  const std::string_view model = camera.part(0xd4, 32);
  settings.set_text("camera", printable(trim(model.substr(0, model.find('\0')))));
  return settings;
}

Dataset signal_dataset(Variable signal, Attributes settings) {
  signal.attributes = {{"units", "counts"}, {"quantity", "signal"}};
  if (auto top = settings.extract("saturation"); std::get<double>(top.mapped()) > 0)
    signal.attributes.insert(std::move(top));
  Dataset dataset;
  dataset.put_main(std::move(signal));
  dataset.model.emplace_back("radiometry", std::move(settings));
  return dataset;
}

std::optional<Variable> read_visible(const BlockSource& block, const Directory& directory) {
  constexpr std::size_t header = 0x20;
  if (directory.visible.length <= header) return std::nullopt;
  const std::string bytes = block(directory.visible.offset + header, directory.visible.length - header);
  Variable file =
      Variable::of("visible_file", {"visible_byte"}, Array::of(std::vector<std::uint8_t>(bytes.begin(), bytes.end())));
  const std::string placement = block(directory.inset.offset, directory.inset.length);
  const Record inset{placement};
  if (placement.size() >= 8 && inset.get<float>(0) > 0.1 && inset.get<float>(0) < 100) {
    file.attributes = {{"zoom", double{inset.get<float>(0)}},
                       {"offset_x", static_cast<double>(inset.get<std::int16_t>(4))},
                       {"offset_y", static_cast<double>(inset.get<std::int16_t>(6))}};
  }
  return file;
}

Dataset read_one_block(const BlockSource& block) {
  const Directory directory = read_directory(block);
  Dataset dataset = signal_dataset(Variable::of("signal", {"y", "x"}, read_counts(block, directory)),
                                   read_settings(block, directory));
  if (const std::optional<Variable> visible = read_visible(block, directory)) dataset.put(*visible);
  return dataset;
}

/// What a JPEG holds before the picture for the eye.
struct Segments {
  std::map<unsigned, std::string> flir;
  bool from_dji = false;
};

Segments read_segments(const File& file) {
  Segments found;
  for (std::size_t at = 2;;) {
    const std::string head = file.read(at, 4);
    if (head.size() < 4 || head[0] != '\xFF') fail("the JPEG is cut short or damaged");
    if (head[1] == '\xDA') return found;
    const std::size_t length = head[1] == '\xFF' ? 0 : Record{head, true}.get<std::uint16_t>(2);
    const std::string payload = head[1] == '\xE1' && length > 10 ? file.read(at + 4, length - 2) : "";
    if (payload.starts_with("FLIR\0"sv) && payload.size() > 8)
      found.flir[static_cast<unsigned char>(payload[6])] = payload.substr(8);
    found.from_dji = found.from_dji || (payload.starts_with("Exif") && payload.find("DJI") != std::string::npos);
    at += length == 0 ? 1 : 2 + length;
  }
}

}  // namespace

bool is_flir_jpeg(const File& file) { return file.read(0, 2) == "\xFF\xD8" && !read_segments(file).flir.empty(); }

Dataset read_flir_jpeg(const File& file) {
  const auto [pieces, from_dji] = read_segments(file);
  if (pieces.empty() && from_dji)
    fail("DJI's own radiometric JPEG cannot be read; export a TIFF with DJI's Thermal SDK");
  if (pieces.empty()) fail("an ordinary JPEG holds colours, not temperatures; use the camera's radiometric original");
  std::string joined;
  for (const auto& [index, piece] : pieces) joined += piece;
  if (pieces.rbegin()->first - pieces.begin()->first + 1 != pieces.size()) fail("a part of the FLIR data is missing");
  return read_one_block(
      [&](std::size_t offset, std::size_t count) { return joined.substr(std::min(offset, joined.size()), count); });
}

Dataset read_flir_blocks(const FilePointer& file) {
  const auto block_at = [file](std::size_t start) -> BlockSource {
    return [file, start](std::size_t offset, std::size_t count) { return file->read(start + offset, count); };
  };
  std::vector<std::size_t> starts;
  std::map<std::string, std::vector<double>> by_frame;
  for (std::size_t at = 0; at < file->size();) {
    const Directory directory = read_directory(block_at(at));
    for (const auto& [name, value] : read_settings(block_at(at), directory)) {
      if (const double* number = std::get_if<double>(&value)) by_frame[name].push_back(*number);
    }
    starts.push_back(at);
    at += directory.end;
  }
  Dataset dataset = read_one_block(block_at(0));
  if (starts.size() == 1) return dataset;
  Variable& signal = *dataset.find("signal");
  signal.reader = [=, frame = signal.shape](std::size_t top, std::size_t count) {
    Array slab(Type::uint16, {count, frame[0], frame[1]});
    for (std::size_t i = 0; i < count; ++i) {
      const BlockSource block = block_at(starts[top + i]);
      const Array counts = read_counts(block, read_directory(block));
      if (counts.shape() != frame)
        fail("frame {} is {}, and the first {}", top + i, describe(counts.shape()), describe(frame));
      slab.assign(i * counts.size(), counts);
    }
    return slab;
  };
  signal.axes.insert(signal.axes.begin(), "frame");
  signal.shape.insert(signal.shape.begin(), starts.size());
  Stage& stage = dataset.model[0];
  for (const auto& [name, values] : by_frame) {
    if (stage.attributes.contains(name) && std::ranges::min(values) != std::ranges::max(values))
      stage.put(Variable::of(name, {"frame"}, Array::of(values)));
  }
  return dataset;
}

const Variable& visible_file(const Dataset& camera) {
  const Variable* file = camera.find("visible_file");
  if (file == nullptr || file->type != Type::uint8)
    fail("it holds no visible picture; only some cameras' own files do");
  return *file;
}

std::string bytes_of(const Variable& file) {
  const Array bytes = file.read();
  return {static_cast<const char*>(bytes.data()), bytes.size()};
}

std::string visible_bytes(const Dataset& camera, const std::string& path) {
  std::string bytes = bytes_of(visible_file(camera));
  const bool is_png = bytes.starts_with("\x89PNG");
  if (!is_png && !bytes.starts_with("\xFF\xD8"))
    fail("its visible picture is neither a JPEG nor a PNG, and cannot be read");
  const Names suiting = is_png ? Names{".png", ""} : Names{".jpg", ".jpeg", ""};
  if (!contains(suiting, lower_case(std::filesystem::path(path).extension().string())))
    fail_usage("the visible picture is saved as the camera stored it, so {} must end in {}", printable(path),
               suiting[0]);
  return bytes;
}

}  // namespace backsolve::io
