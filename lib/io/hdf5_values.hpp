#pragma once

#include <backsolve/core/variable.hpp>
#include <backsolve/io/file.hpp>
#include <backsolve/io/hdf5_handle.hpp>

#include <string>
#include <vector>

namespace backsolve::io::hdf5 {

/// Far more of the processor's time than the description of any one group or variable takes.
inline constexpr double seconds_for_an_object = 3;

/// The numbers and texts among an object's attributes.
Attributes read_attributes(hid_t object);

/// The variables that a dataset holds, with unnamed axes: one, one per column of a record type (`name/column`), or
/// none for types that are no measurements, such as references.
std::vector<Variable> open_variables(const FilePointer& file, const Handle& dataset, const std::string& name);

}  // namespace backsolve::io::hdf5
