#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/io/file.hpp>

namespace backsolve::io {

/// Reads WAV, RF64 or FLAC as `time_data(time, channel)`, in fractions of full scale and so without units.
Dataset read_sound(const FilePointer& file);

/// Writes the main variable, which needs a `sample_freq`, as 32-bit floats that are neither scaled nor clipped.
void write_wav(const Dataset& dataset, const File& file, Report& report);

}  // namespace backsolve::io
