#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/io/decoding.hpp>
#include <backsolve/io/matlab.hpp>

#include <matio.h>
#include <zlib.h>

#include <optional>

namespace backsolve::io {
namespace {

using MatVariable = std::unique_ptr<matvar_t, decltype(&Mat_VarFree)>;

constexpr std::size_t deepest_struct = 32;

thread_local std::string complaint;

void require_no_complaint() {
  if (!complaint.empty()) fail("the MATLAB file is damaged or cut short ({})", std::exchange(complaint, ""));
}

/// Where each variable of a version 5 file begins, and the last one ends. The library stops quietly at a cut.
Shape element_borders(const File& file) {
  const bool swapped = file.read(126, 2) != "IM";
  Shape borders{128};
  while (borders.back() + 8 <= file.size()) {
    std::uint32_t length = 0;
    file.read_exactly(borders.back() + 4, 4, &length);
    borders.push_back(borders.back() + 8 + std::size_t{swapped ? __builtin_bswap32(length) : length});
  }
  if (borders.back() != file.size()) fail("the MATLAB file is cut short");
  return borders;
}

/// The library stops unpacking at the last value, just short of the checksum.
bool unpacks_whole(const File& file, std::size_t begin, std::size_t end) {
  z_stream stream{};
  int status = inflateInit(&stream);
  std::vector<Bytef> discarded(std::size_t{1} << 16U);
  for (std::size_t at = begin; at < end && status == Z_OK; at += slab_bytes) {
    std::string packed = file.read(at, std::min(slab_bytes, end - at));
    stream.next_in = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_in = static_cast<uInt>(packed.size());
    while (stream.avail_in > 0 && status == Z_OK) {
      stream.next_out = discarded.data();
      stream.avail_out = static_cast<uInt>(discarded.size());
      status = inflate(&stream, Z_NO_FLUSH);
    }
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END;
}

std::optional<Type> part_type(const matvar_t& array) {
  if (array.class_type == MAT_C_DOUBLE) return Type::float64;
  if (array.class_type == MAT_C_SINGLE) return Type::float32;
  if (array.class_type < MAT_C_INT8 || array.class_type > MAT_C_UINT64) return std::nullopt;
  return static_cast<Type>(static_cast<int>(Type::int8) + array.class_type - MAT_C_INT8);
}

Array values_of(const matvar_t& array, Type part, const Shape& shape) {
  const auto copy = [&](const void* data) {
    const Array column_major(part, {shape.rbegin(), shape.rend()});
    std::copy_n(static_cast<const char*>(data), column_major.size() * element_size(part),
                static_cast<char*>(column_major.data()));
    return column_major.transposed();
  };
  if (array.isComplex == 0) return copy(array.data);
  const auto* halves = static_cast<const mat_complex_split_t*>(array.data);
  const std::vector<double> real = copy(halves->Re).numbers();
  const std::vector<double> imaginary = copy(halves->Im).numbers();
  Array joined(Type::complex128, shape);
  std::ranges::transform(real, imaginary, joined.values<std::complex<double>>().begin(),
                         [](double re, double im) { return std::complex(re, im); });
  return joined;
}

struct Source {
  FilePointer file;
  std::shared_ptr<mat_t> mat;
  std::size_t packed_begin = 0;  // of the variable, if it is compressed
  std::size_t packed_end = 0;
};

Array load(const Source& source, const Names& path, Type part, const Shape& shape) {
  require_memory(3.0 * static_cast<double>(element_count(shape) * element_size(part)),
                 "an array of a MATLAB file before version 7.3 (save it with -v7.3)");
  if (source.packed_end > 0 && !unpacks_whole(*source.file, source.packed_begin, source.packed_end))
    fail("the MATLAB file is damaged: the checksum of '{}' is wrong", printable(path[0]));
  const MatVariable top(Mat_VarRead(source.mat.get(), path[0].c_str()), Mat_VarFree);
  matvar_t* array = top.get();
  for (std::size_t i = 1; i < path.size() && array != nullptr; ++i) {
    array = Mat_VarGetStructFieldByName(array, path[i].c_str(), 0);
  }
  require_no_complaint();
  if (array == nullptr || array->data == nullptr || array->nbytes < element_count(shape) * element_size(part))
    fail("the MATLAB file is damaged at '{}'", join(path, "."));
  return values_of(*array, part, shape);
}

void add_arrays(const Source& source, matvar_t& array, const Names& path, Dataset& dataset) {
  if (path.size() > deepest_struct) fail("its structs nest more than {} deep", deepest_struct);
  const Shape shape(array.dims, array.dims + array.rank);
  if (array.class_type == MAT_C_STRUCT && element_count(shape) == 1) {
    for (unsigned i = 0; i < Mat_VarGetNumberOfFields(&array); ++i) {
      Names member = path;
      member.emplace_back(Mat_VarGetStructFieldnames(&array)[i]);
      if (matvar_t* field = Mat_VarGetStructFieldByIndex(&array, i, 0)) add_arrays(source, *field, member, dataset);
    }
  }
  const auto part = part_type(array);
  if (!part || element_count(shape) == 0) return;
  // Each value takes a byte or more, and zlib packs a thousand bytes into one at best.
  if (element_count(shape) / (source.packed_end == 0 ? 1 : 1100) > source.file->size())
    fail("the MATLAB file is damaged at '{}'", printable(join(path, ".")));
  const auto reader = [source, path, stored = *part, shape, loaded = std::make_shared<Array>()](std::size_t first,
                                                                                                std::size_t count) {
    if (loaded->size() == 0) *loaded = load(source, path, stored, shape);
    return loaded->rows(first, count);
  };
  const Type type = array.isComplex != 0 ? Type::complex128 : *part;
  dataset.put(as_matlab_user_sees({join(path, "/"), Names(shape.size()), shape, type, {}, reader}));
}

}  // namespace

Variable as_matlab_user_sees(const Variable& variable) {
  if (variable.rank() != 2 || (variable.shape[0] != 1 && variable.shape[1] != 1)) return variable;
  return variable.size() == 1 ? variable.reshaped({}, {}) : variable.reshaped({""}, {variable.size()});
}

Dataset read_matlab(const FilePointer& file) {
  const Shape borders = element_borders(*file);
  Mat_LogInitFunc("backsolve", [](int level, auto message) {
    if (level <= MATIO_LOG_LEVEL_CRITICAL) complaint = message;
  });
  mat_t* opened = Mat_Open(file->path().c_str(), MAT_ACC_RDONLY);
  if (opened == nullptr) fail("the MATLAB file is damaged");
  Source source{file, {opened, Mat_Close}};
  Dataset dataset;
  Decoding::limit_seconds(5 + 1e-6 * static_cast<double>(file->size()));
  for (std::size_t i = 0; i + 1 < borders.size(); ++i) {
    const MatVariable array{Mat_VarReadNextInfo(opened), Mat_VarFree};
    if (!array) break;
    source.packed_begin = borders[i] + 8;
    source.packed_end = array->compression == MAT_COMPRESSION_NONE ? 0 : borders[i + 1];
    if (array->name != nullptr && *array->name != '\0') add_arrays(source, *array, {array->name}, dataset);
  }
  require_no_complaint();
  return dataset;
}

}  // namespace backsolve::io
