#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/io/file.hpp>

namespace backsolve::io {

/// Reads the sensor counts of a FLIR radiometric JPEG as `signal(y, x)`, with the camera's constants and the
/// operator's settings in the model's `radiometry` stage. Any other JPEG is refused by name.
Dataset read_flir_jpeg(const File& file);

/// The same for a bare FFF block, or for a `.seq` of them as `signal(frame, y, x)`.
Dataset read_flir_blocks(const FilePointer& file);

}  // namespace backsolve::io
