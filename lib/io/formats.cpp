#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/io/acoustic_layouts.hpp>
#include <backsolve/io/decoding.hpp>
#include <backsolve/io/encoding.hpp>
#include <backsolve/io/flir.hpp>
#include <backsolve/io/formats.hpp>
#include <backsolve/io/hdf5.hpp>
#include <backsolve/io/json.hpp>
#include <backsolve/io/matlab.hpp>
#include <backsolve/io/png.hpp>
#include <backsolve/io/sound.hpp>
#include <backsolve/io/text_table.hpp>
#include <backsolve/io/tiff.hpp>

#include <unistd.h>

namespace backsolve::io {
namespace {

using namespace std::string_view_literals;

/// UTF-16 is known by its first bytes, as the other formats are.
FilePointer open_input(const std::string& path) {
  FilePointer file = File::open(path);
  if (!contains({"\xFF\xFE", "\xFE\xFF"}, file->read(0, 2))) return file;
  FilePointer text = File::temporary();
  text->append(to_utf8(file->read(0, file->size()), "UTF-16"));
  return text;
}

bool is_hdf5(const File& file) {
  // The signature stands at the start, or after a user's block such as MATLAB's.
  for (std::size_t offset = 0; offset < file.size(); offset = std::max<std::size_t>(512, 2 * offset)) {
    if (file.read(offset, 8) == "\x89HDF\r\n\x1a\n") return true;
  }
  return false;
}

Dataset read_json(const File& file) {
  require_memory(16.0 * static_cast<double>(file.size()), "JSON of this size");
  std::optional<Dataset> dataset = from_json(file.read(0, file.size()));
  if (!dataset) fail("this JSON is cut short, or was not written by Backsolve; save the data as CSV or HDF5");
  return *dataset;
}

Dataset read_by_content(const FilePointer& file, const std::string& variable) {
  const std::string head = file->read(0, 4096);
  const auto begins = [&](std::initializer_list<std::string_view> signatures) {
    return std::ranges::any_of(signatures, [&](std::string_view signature) { return head.starts_with(signature); });
  };
  if (is_hdf5(*file)) {
    Dataset raw = read_hdf5(file);
    const bool picks_by_path = variable.find_first_of("/.") != std::string::npos && variable != "/time_data";
    return picks_by_path ? raw : interpret_acoustic_layout(std::move(raw));
  }
  if (begins({"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv})) return read_tiff(file);
  if (begins({"\xFF\xD8"})) return read_flir_jpeg(*file);
  if (begins({"FFF\0"sv})) return read_flir_blocks(file);
  if (begins({"MATLAB 5"})) return read_matlab(file);
  if (begins({"RIFF", "RF64", "fLaC"})) return read_sound(file);
  if (begins({"AFF\0"sv})) fail("FLIR's older AFF sequences cannot be read; export a .seq with FLIR's software");
  if (begins({"\x89PNG"})) return read_png(*file);
  if (begins({"\x89H"})) fail("the HDF5 data is cut short; did the command that wrote it fail?");
  if (begins({"CDF\x01", "CDF\x02", "CDF\x05"})) fail("classic netCDF cannot be read; convert it with nccopy -k nc4");
  if (begins({"PK\x03\x04"})) fail("a zip archive or spreadsheet cannot be read; save the table as CSV");
  if (head.find('\0') != std::string::npos) fail("not a format that can be read; see backsolve-files(5)");
  const std::string_view text = trim(without_byte_order_mark(head));
  if (text.starts_with('<')) return read_array_xml(*file);
  if (text.starts_with('{')) return read_json(*file);
  return read_text_table(*file);
}

}  // namespace

std::pair<std::string, std::string> split_source(const std::string& source) {
  const auto exists = [](const std::string& path) { return path == "-" || access(path.c_str(), F_OK) == 0; };
  if (exists(source)) return {source, ""};
  for (std::size_t colon = source.rfind(':'); colon != std::string::npos && colon > 0;
       colon = source.rfind(':', colon - 1)) {
    if (exists(source.substr(0, colon))) return {source.substr(0, colon), source.substr(colon + 1)};
  }
  return {source, ""};
}

Dataset read_dataset(const std::string& source, Naming naming) {
  std::string path;
  std::tie(path, naming.variable) = split_source(source);
  const std::string place = display_name(path);
  return at_place(place, [&] {
    const FilePointer file = open_input(path);
    if (file->size() == 0) fail("is empty{}", path == "-" ? "; did the command before this one fail?" : "");
    const Decoding decoding(place);
    Dataset dataset = read_by_content(file, naming.variable);
    if (dataset.variables.empty()) fail("holds no variables");
    for (Group* group : dataset.groups()) {
      for (Variable& each : group->variables) {
        if (!each.reader) fail("the values of '{}' are missing", printable(each.name));
        each.reader = [place, read = std::move(each.reader)](std::size_t first, std::size_t count) {
          const Decoding slab(place);
          return at_place(place, [&] { return read(first, count); });
        };
      }
    }
    return apply_naming(std::move(dataset), naming);
  });
}

std::string read_text(const std::string& path) {
  return at_place(display_name(path), [&] {
    const FilePointer file = open_input(path);
    if (file->size() > slab_bytes) fail("is larger than 4 MB, so it is not the text that is wanted here");
    const std::string text = file->read(0, file->size());
    if (text.find('\0') != std::string::npos) fail("is not UTF-8 text");
    return std::string(without_byte_order_mark(text));
  });
}

const Names& dataset_formats() {
  static const Names formats{"h5", "nc", "tif", "csv", "tsv", "wav", "json"};
  return formats;
}

bool is_binary_format(const std::string& format) { return !contains({"csv", "tsv", "json", "txt", "svg"}, format); }

std::string format_name(const std::string& extension) {
  std::string name = lower_case(extension);
  if (name == "tiff") return "tif";
  return name == "hdf5" || name == "hdf" ? "h5" : name;
}

void write_dataset(const Dataset& dataset, const std::string& format, const File& file, Report& report) {
  if (const Variable* main = dataset.find(dataset.attributes.text("main"))) {
    const bool keeps_type = (format == "h5" || format == "nc") && main->type != Type::text;
    const std::size_t least_bytes = keeps_type                 ? element_size(main->type)
                                    : is_binary_format(format) ? sizeof(float)
                                                               : 2;
    file.require_room(static_cast<double>(main->size()) * static_cast<double>(least_bytes));
  }
  if (format == "tif") {
    write_tiff(dataset, file, report);
  } else if (format == "wav") {
    write_wav(dataset, file, report);
  } else if (format == "csv" || format == "tsv") {
    write_text_table(dataset, file, format == "csv" ? ',' : '\t', report);
  } else if (format == "json") {
    for (const Variable& variable : dataset.variables) require_room_for_json(variable);
    Dataset loaded = dataset.loaded();
    loaded.attributes = final_attributes(dataset, report);
    file.append(to_json(loaded) + "\n");
  } else {
    write_hdf5(dataset, file, report);
  }
}

Attributes final_attributes(const Dataset& dataset, const Report& report) {
  Attributes attributes = dataset.attributes;
  attributes["backsolve_format"] = format_version;
  if (!report.status().empty()) attributes["status"] = report.status();
  return attributes;
}

void note_left_out(const Dataset& dataset, const Dataset& kept, const std::string& format, Report& report) {
  if (dataset.find(kept.attributes.text("main")) == nullptr && kept.attributes.contains("main")) return;  // a text grid
  Names lost = dataset.names();
  std::erase_if(lost, [&](const std::string& name) { return kept.find(name) != nullptr; });
  if (!lost.empty()) report.note("{} leaves out {}", format, listing(lost));
}

}  // namespace backsolve::io
