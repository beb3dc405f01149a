#pragma once

#include <backsolve/core/array.hpp>
#include <backsolve/core/attributes.hpp>

#include <hdf5.h>

#include <memory>
#include <string>

/// What the HDF5 reader and writer share.
namespace backsolve::io::hdf5 {

/// The start of the NAME of a dimension scale that has no coordinates.
inline constexpr std::string_view bare_dimension = "This is a netCDF dimension but not a netCDF variable.";

/// Fails with the innermost cause on HDF5's error stack.
[[noreturn]] void fail_library();

template <class Status>
Status check(Status status) {
  if (status < 0) fail_library();
  return status;
}

/// Shared ownership of any HDF5 identifier.
class Handle {
 public:
  Handle(hid_t id);                        // NOLINT(google-explicit-constructor): wraps each call's result
  operator hid_t() const { return *id_; }  // NOLINT(google-explicit-constructor)

 private:
  std::shared_ptr<hid_t> id_;
};

/// Access without locks, which cluster file systems refuse, through the driver that accepts an unnamed file.
Handle file_access();

/// The type of `type` in memory. Complex numbers are compounds with the given member names.
Handle memory_type(Type type, const char* real = "r", const char* imaginary = "i");

Handle make_space(const Shape& shape);
Shape shape_of(hid_t space);

/// The space of `dataset` with the box from `start` of size `count` selected.
Handle select_box(hid_t dataset, const Shape& start, const Shape& count);

}  // namespace backsolve::io::hdf5
