#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/io/file.hpp>

namespace backsolve::io {

/// Reads any HDF5 file: ours, netCDF-4, h5py's, PyTables' or MATLAB 7.3's. Variables and attributes of other groups
/// than the root and `/model` are named by their paths. Links and storage outside the file are not followed.
Dataset read_hdf5(const FilePointer& file);

/// Writes the netCDF-4 style of backsolve-files(5), with checksums and no time stamps.
void write_hdf5(const Dataset& dataset, const File& file, Report& report);

}  // namespace backsolve::io
