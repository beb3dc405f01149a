#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/io/file.hpp>

namespace backsolve::io {

/// Puts HDF5 files of the acoustics world into our terms, and returns others as they are.
///
/// - Acoular's `/time_data` gains its axes `(time, channel)`, and pascals, which is that format's convention. - An
/// AIAA array benchmark file becomes `time_data` or `cross_spectra(frequency, channel, other_channel)`,
///   with its microphones and speed of sound in the model's `array` stage.
Dataset interpret_acoustic_layout(Dataset dataset);

/// Reads `<MicArray>` or `<Calib>` XML as a table with a row per channel: `x`, `y`, `z` in metres, or `factor`.
Dataset read_array_xml(const File& file);

}  // namespace backsolve::io
