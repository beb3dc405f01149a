#pragma once

#include <backsolve/io/file.hpp>

#include <cstdint>
#include <vector>

/// HDF5 has checksums for arrays and headers, and none for texts, scalars and the indices of chunks. So our files end
/// in a seal: a CRC-32 of all their bytes but those of large arrays. It lies past the end that HDF5 knows of, where
/// readers do not look, and a program that changes the file cuts it off. The layout is in backsolve-files(5).
namespace backsolve::io {

struct ByteRange {
  std::uint64_t begin;
  std::uint64_t end;
};

/// Appends the seal. The `gaps` that it does not cover are in order.
void seal(const File& file, const std::vector<ByteRange>& gaps);

/// Whether the file has a seal. Fails if it has one that does not fit.
bool check_seal(const File& file);

}  // namespace backsolve::io
