#pragma once

#include <backsolve/core/dataset.hpp>
#include <backsolve/core/naming.hpp>
#include <backsolve/core/report.hpp>
#include <backsolve/io/file.hpp>

#include <string>

namespace backsolve::io {

/// (file, variable): the longest start of `source` before a colon that is a file.
std::pair<std::string, std::string> split_source(const std::string& source);

/// Reads `FILE`, `FILE:name`, `-` or `-:name` in any format, which the content tells. A file that exists under the
/// whole name wins. Errors, also those of later reads, name the file.
Dataset read_dataset(const std::string& source, Naming naming = {});

/// The whole of a small text file, such as a problem or a configuration.
std::string read_text(const std::string& path);

/// The names that `write_dataset` takes, which are also file extensions.
const Names& dataset_formats();
bool is_binary_format(const std::string& format);

/// The lower-case extension, with `tiff`, `hdf5` and `hdf` as `tif` and `h5`. Takes a bare format name too.
std::string format_name(const std::string& extension);

void write_dataset(const Dataset& dataset, const std::string& format, const File& file, Report& report);

// For the writers.

/// The root attributes as stored. Call it after reading the values: computing them may raise a doubt.
Attributes final_attributes(const Dataset& dataset, const Report& report);
void note_left_out(const Dataset& dataset, const Dataset& kept, const std::string& format, Report& report);

}  // namespace backsolve::io
