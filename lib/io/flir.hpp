#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/io/file.hpp>

namespace backsolve::io {

/// Reads the sensor counts of a FLIR radiometric JPEG as `signal(y, x)`, with the camera's constants and the
/// operator's settings in the model's `radiometry` stage. Any other JPEG is refused by name.
Dataset read_flir_jpeg(const File& file);
bool is_flir_jpeg(const File& file);

/// The same for a bare FFF block, or for a `.seq` of them as `signal(frame, y, x)`. Settings that change are variables
/// of the stage.
Dataset read_flir_blocks(const FilePointer& file);

/// The variable `visible_file` of such a dataset: the bytes of the camera's photograph. Its attributes may say where
/// the thermal picture lies in that: `zoom` times narrower, with its centre `offset_x` and `offset_y` pixels further
/// on.
const Variable& visible_file(const Dataset& camera);
std::string bytes_of(const Variable& file);
/// The same bytes, if the extension of `path` suits them.
std::string visible_bytes(const Dataset& camera, const std::string& path);

}  // namespace backsolve::io
