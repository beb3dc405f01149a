#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace backsolve::io {

/// An open file that can seek. Temporary ones have no name, so no way of dying leaves one behind.
class File {
 public:
  /// Opens a path, or standard input for "-". A pipe is first copied to a temporary file.
  static std::shared_ptr<File> open(const std::string& path);
  /// An empty file in `TMPDIR`.
  static std::shared_ptr<File> temporary();

  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// A path by which a library can open this same file.
  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::size_t size() const;

  /// Up to `count` bytes: fewer at the end of the file.
  [[nodiscard]] std::string read(std::size_t offset, std::size_t count) const;
  void read_exactly(std::size_t offset, std::size_t count, void* destination) const;
  /// Fails at once if its disk cannot take so many bytes more.
  void require_room(double bytes) const;
  void append(std::string_view bytes) const;
  /// Sends the whole file to another descriptor.
  void copy_to(int destination) const;

 private:
  int descriptor_;
};

using FilePointer = std::shared_ptr<File>;

/// Fails with `action` and the system's reason in `errno`.
[[noreturn]] void fail_system(std::string_view action);

/// "standard input" for "-".
std::string display_name(const std::string& path);

}  // namespace backsolve::io
