#include <backsolve/core/error.hpp>
#include <backsolve/core/text.hpp>
#include <backsolve/io/file.hpp>

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace backsolve::io {
namespace {

constexpr int copy_bytes = 1 << 20;

void write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0) fail_system("cannot write");
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

FilePointer spool(int descriptor) {
  FilePointer copy = File::temporary();
  fcntl(descriptor, F_SETPIPE_SZ, copy_bytes);
  std::vector<char> buffer(copy_bytes);
  for (;;) {
    const ssize_t count = ::read(descriptor, buffer.data(), buffer.size());
    if (count < 0) fail_system("cannot read");
    if (count == 0) return copy;
    at_place("the copy of the input in TMPDIR",
             [&] { copy->append({buffer.data(), static_cast<std::size_t>(count)}); });
  }
}

}  // namespace

void fail_system(std::string_view action) {
  fail("{}: {}{}", action, std::strerror(errno),
       errno == EMFILE ? "; raise ulimit -n, or take fewer inputs at a time" : "");
}

std::string display_name(const std::string& path) { return path == "-" ? "standard input" : printable(path, 400); }

FilePointer File::open(const std::string& path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_system("cannot open");
  auto file = std::make_shared<File>(descriptor);
  if (isatty(descriptor) != 0) fail_usage("no input: name a file or pipe one in (see --help)");
  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail_system("cannot open");
  if (S_ISDIR(status.st_mode)) fail("is a folder, not a file");
  const bool in_place =
      S_ISREG(status.st_mode) && lseek(descriptor, 0, SEEK_CUR) == 0 && access(file->path().c_str(), R_OK) == 0;
  return in_place ? file : spool(descriptor);
}

FilePointer File::temporary() {
  const char* setting = std::getenv("TMPDIR");
  const std::string folder = setting != nullptr && *setting != '\0' ? setting : "/tmp";
  std::string name = folder + "/backsolve-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) fail_system("cannot make a temporary file in " + folder + " (set TMPDIR)");
  unlink(name.c_str());
  return std::make_shared<File>(descriptor);
}

File::~File() { close(descriptor_); }

std::string File::path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

std::size_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_system("cannot read");
  return static_cast<std::size_t>(status.st_size);
}

std::string File::read(std::size_t offset, std::size_t count) const {
  const std::size_t end = size();
  std::string bytes(std::min(count, end - std::min(offset, end)), '\0');
  read_exactly(offset, bytes.size(), bytes.data());
  return bytes;
}

void File::read_exactly(std::size_t offset, std::size_t count, void* destination) const {
  for (std::size_t done = 0; done < count;) {
    const ssize_t got =
        pread(descriptor_, static_cast<char*>(destination) + done, count - done, static_cast<off_t>(offset + done));
    if (got < 0) fail_system("cannot read");
    if (got == 0) fail("the file is cut short at byte {}", offset + done);
    done += static_cast<std::size_t>(got);
  }
}

void File::require_room(double bytes) const {
  struct statvfs disk{};
  if (fstatvfs(descriptor_, &disk) != 0 || disk.f_blocks == 0) return;
  const double room = static_cast<double>(disk.f_bfree) * static_cast<double>(disk.f_frsize);
  if (bytes > room)
    fail("no space: the result needs {:.3g} GB, and its disk has {:.3g} GB free", bytes / 1e9, room / 1e9);
}

void File::append(std::string_view bytes) const { write_all(descriptor_, bytes); }

void File::copy_to(int destination) const {
  fcntl(destination, F_SETPIPE_SZ, copy_bytes);
  const auto end = static_cast<off_t>(size());
  off_t offset = 0;
  while (offset < end && sendfile(destination, descriptor_, &offset, copy_bytes) > 0) {
  }
  // Terminals and files opened for appending refuse sendfile; a real fault shows here again, with its reason.
  for (; offset < end; offset += copy_bytes) write_all(destination, read(static_cast<std::size_t>(offset), copy_bytes));
}

}  // namespace backsolve::io
