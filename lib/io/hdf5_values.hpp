#pragma once

#include <backsolve/core/variable.hpp>
#include <backsolve/io/file.hpp>
#include <backsolve/io/hdf5_handle.hpp>

#include <string>
#include <vector>

namespace backsolve::io::hdf5 {

/// The numbers and texts among an object's attributes.
Attributes read_attributes(hid_t object);

/// The variables that a dataset holds, with unnamed axes: one, one per column of a record type (`name/column`), or
/// none for types that are no measurements, such as references.
std::vector<Variable> open_variables(const FilePointer& file, const Handle& dataset, const std::string& name);

/// The text that a call in the style `length = call(buffer, size)` yields.
template <class Call>
std::string sized_text(const Call& call) {
  std::string text(static_cast<std::size_t>(check(call(nullptr, 0))), '\0');
  call(text.data(), text.size() + 1);
  return text;
}

}  // namespace backsolve::io::hdf5
