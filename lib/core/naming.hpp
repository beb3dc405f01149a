#pragma once

#include <backsolve/core/dataset.hpp>

#include <string>
#include <utility>
#include <vector>

namespace backsolve {

using NamePairs = std::vector<std::pair<std::string, std::string>>;

/// How to read a file's variables: `FILE:name`, `--axes` and `--rename`, applied in this order.
struct Naming {
  std::string variable;  ///< A name, an HDF5 path or `struct.member`, also of a group; empty keeps everything.
  NamePairs axes;        ///< (axis, vector with its coordinates, or empty for the vector of the axis's name)
  NamePairs renames;     ///< (old, new)
};

/// Applies `naming`. Readers leave the axes of a bare array unnamed (""); those that `naming` does not name become
/// `row`, `(y, x)` or `(frame, y, x)`, with a suffix where lengths clash.
Dataset apply_naming(Dataset dataset, const Naming& naming);

}  // namespace backsolve
