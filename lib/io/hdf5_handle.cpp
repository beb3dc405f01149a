#include <backsolve/core/error.hpp>
#include <backsolve/core/text.hpp>
#include <backsolve/io/hdf5_handle.hpp>

#include <cerrno>
#include <cstring>

namespace backsolve::io::hdf5 {

void fail_library() {
  const int system_error = errno;
  std::string cause;
  const auto innermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, innermost, &cause);
  errno = 0;
  if (system_error == ENOSPC || system_error == EFBIG || system_error == EDQUOT) {
    fail("cannot write: {}", std::strerror(system_error));
  }
  fail("damaged or unsupported HDF5 data{}", cause.empty() ? "" : " (" + printable(cause, 200) + ")");
}

Handle::Handle(hid_t id)
    : id_(new hid_t(check(id)), [](const hid_t* owned) {
        // After a failed write, closing flushes again, and HDF5 1.14 crashes on that.
        if (std::uncaught_exceptions() == 0) H5Idec_ref(*owned);
        delete owned;
      }) {}

Handle file_access() {
  // At exit the library would flush a file whose writing failed, and crash.
  static const herr_t once = H5dont_atexit();
  static_cast<void>(once);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  Handle access = H5Pcreate(H5P_FILE_ACCESS);
  check(H5Pset_fapl_stdio(access));
  check(H5Pset_file_locking(access, false, true));
  return access;
}

Handle memory_type(Type type, const char* real, const char* imaginary) {
  if (type == Type::text) {
    Handle text = H5Tcopy(H5T_C_S1);
    check(H5Tset_size(text, H5T_VARIABLE));
    check(H5Tset_cset(text, H5T_CSET_UTF8));
    return text;
  }
  if (is_complex(type)) {
    const std::size_t size = element_size(type);
    const Handle part = memory_type(type == Type::complex64 ? Type::float32 : Type::float64);
    Handle pair = H5Tcreate(H5T_COMPOUND, size);
    check(H5Tinsert(pair, real, 0, part));
    check(H5Tinsert(pair, imaginary, size / 2, part));
    return pair;
  }
  if (type == Type::float32) return H5Tcopy(H5T_NATIVE_FLOAT);
  if (type == Type::float64) return H5Tcopy(H5T_NATIVE_DOUBLE);
  const std::array integers{H5T_NATIVE_INT8,  H5T_NATIVE_UINT8,  H5T_NATIVE_INT16, H5T_NATIVE_UINT16,
                            H5T_NATIVE_INT32, H5T_NATIVE_UINT32, H5T_NATIVE_INT64, H5T_NATIVE_UINT64};
  return H5Tcopy(integers.at(static_cast<std::size_t>(type) - static_cast<std::size_t>(Type::int8)));
}

Handle make_space(const Shape& shape) {
  if (shape.empty()) return H5Screate(H5S_SCALAR);
  const std::vector<hsize_t> lengths(shape.begin(), shape.end());
  return H5Screate_simple(static_cast<int>(lengths.size()), lengths.data(), nullptr);
}

Shape shape_of(hid_t space) {
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0};
  std::vector<hsize_t> lengths(static_cast<std::size_t>(check(H5Sget_simple_extent_ndims(space))));
  check(H5Sget_simple_extent_dims(space, lengths.data(), nullptr));
  return {lengths.begin(), lengths.end()};
}

Handle select_box(hid_t dataset, const Shape& start, const Shape& count) {
  Handle space = H5Dget_space(dataset);
  if (count.empty()) return space;
  const std::vector<hsize_t> from(start.begin(), start.end());
  const std::vector<hsize_t> lengths(count.begin(), count.end());
  check(H5Sselect_hyperslab(space, H5S_SELECT_SET, from.data(), nullptr, lengths.data(), nullptr));
  return space;
}

}  // namespace backsolve::io::hdf5
