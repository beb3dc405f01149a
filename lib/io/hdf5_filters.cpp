#include <backsolve/core/error.hpp>
#include <backsolve/core/text.hpp>
#include <backsolve/io/hdf5_filters.hpp>

extern "C" {
#include <lzf.h>
}

#include <array>

namespace backsolve::io::hdf5 {
namespace {

/// h5py's own filter, which no plug-in serves. Its third setting is the size of a chunk.
std::size_t unpack_lzf(unsigned flags, std::size_t settings, const unsigned* values, std::size_t packed,
                       std::size_t* capacity, void** buffer) {
  if ((flags & H5Z_FLAG_REVERSE) == 0 || settings < 3) return 0;
  const unsigned room = values[2] + 64;  // for what other filters have added
  void* plain = H5allocate_memory(room, false);
  if (plain == nullptr) return 0;
  const std::size_t size = lzf_decompress(*buffer, static_cast<unsigned>(packed), plain, room);
  H5free_memory(std::exchange(*buffer, plain));
  *capacity = room;
  return size;
}

}  // namespace

void require_readable(hid_t dataset) {
  static const H5Z_class2_t lzf{H5Z_CLASS_T_VERS, 32000, 0, 1, "lzf", nullptr, nullptr, unpack_lzf};
  [[maybe_unused]] static const herr_t once = check(H5Zregister(&lzf));
  const Handle creation = H5Dget_create_plist(dataset);
  if (H5Pget_external_count(creation) > 0 || H5Pget_layout(creation) == H5D_VIRTUAL)
    fail("a variable is stored in other files, which are not followed; gather it with h5repack -l CONTI");
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    std::array<char, 64> name{};
    const H5Z_filter_t filter =
        H5Pget_filter2(creation, i, nullptr, nullptr, nullptr, name.size(), name.data(), nullptr);
    if (H5Zfilter_avail(filter) <= 0)
      fail(
          "a variable is compressed by filter {} ({}), which is not installed; save it with gzip, or point "
          "HDF5_PLUGIN_PATH at the filter's plug-in",
          filter, printable(name.data()));
  }
}

}  // namespace backsolve::io::hdf5
