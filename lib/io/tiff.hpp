#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/io/file.hpp>

namespace backsolve::io {

/// Reads the stored samples, not inverted or scaled, as `image([frame,] y, x[, colour])`. A file of ours also gives
/// back its name, coordinates, attributes and model.
Dataset read_tiff(const FilePointer& file);

/// Writes the main variable as 32-bit floats, a page per frame, with the rest as JSON in the image description.
void write_tiff(const Dataset& dataset, const File& file, Report& report);

}  // namespace backsolve::io
