#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/io/file.hpp>

namespace backsolve::io {

/// Reads the numeric arrays of a MATLAB file up to version 7, a struct's members as `struct/member`. An array is
/// loaded whole when it is first used; version 7.3 is HDF5, and streams.
Dataset read_matlab(const FilePointer& file);

/// MATLAB gives everything two axes: a row or column becomes a vector, and 1 x 1 a scalar.
Variable as_matlab_user_sees(const Variable& variable);

}  // namespace backsolve::io
