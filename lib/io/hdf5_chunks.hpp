#pragma once

#include <backsolve/io/hdf5_handle.hpp>

#include <optional>

namespace backsolve::io::hdf5 {

/// Reads the rows `box` from row `first` of a large dataset laid out as we write it: native numbers, in chunks of
/// whole rows, with a Fletcher-32 checksum and no other filter. Nothing for any other dataset.
///
/// The library would verify the sums with scalar code on one thread and copy each chunk twice, which takes longer than
/// beamforming the data. Here it only fetches the raw chunks.
std::optional<Array> read_checked_chunks(hid_t dataset, Type type, std::size_t first, const Shape& box);

/// Fails unless those rows are all stored, if the dataset is laid out so. The library would give zeros for a chunk that
/// a damaged index has lost.
void require_chunks(hid_t dataset, std::size_t first, std::size_t count);

/// Likewise writes the slab from row `first` on. False, with nothing written, unless it is whole chunks of such a
/// dataset.
bool write_checked_chunks(hid_t dataset, std::size_t first, const Array& slab);

}  // namespace backsolve::io::hdf5
