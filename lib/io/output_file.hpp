#pragma once

#include <backsolve/io/file.hpp>

#include <string>

namespace backsolve::io {

/// A result that appears whole or not at all. Write into `file()`, then `commit()`.
///
/// An ordinary file is built beside its destination and renamed over it. Standard output ("-"), a device and a named
/// pipe are built in `TMPDIR` and copied out, since formats need to seek.
class OutputFile {
 public:
  /// Fails at once if the destination cannot be written.
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] const File& file() const { return *file_; }
  void commit();

 private:
  std::string destination_;
  std::string temporary_name_;  // empty while the file has no name
  bool streamed_ = false;
  FilePointer file_;
};

}  // namespace backsolve::io
