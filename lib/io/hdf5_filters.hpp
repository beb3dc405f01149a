#pragma once

#include <backsolve/io/hdf5_handle.hpp>

namespace backsolve::io::hdf5 {

/// Fails, with the cure, if a dataset's values lie in other files, or are packed by a filter that is not installed.
void require_readable(hid_t dataset);

}  // namespace backsolve::io::hdf5
