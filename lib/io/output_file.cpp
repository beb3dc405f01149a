#include <backsolve/core/error.hpp>
#include <backsolve/io/output_file.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <filesystem>

namespace backsolve::io {
namespace {

namespace fs = std::filesystem;

std::atomic<const char*> name_to_remove = nullptr;

void remove_and_die(int signal) {
  if (const char* name = name_to_remove) unlink(name);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

std::string hidden_sibling(const fs::path& path) {
  const auto ticks = std::chrono::steady_clock::now().time_since_epoch().count();
  return path.parent_path() / fmt::format(".backsolve-{}-{}", getpid(), ticks);
}

}  // namespace

OutputFile::OutputFile(const std::string& path) : destination_(path) {
  struct stat old{};
  const bool exists = path != "-" && stat(path.c_str(), &old) == 0;
  if (exists && S_ISDIR(old.st_mode)) fail("is a folder; name a file");
  streamed_ = path == "-" || (exists && !S_ISREG(old.st_mode));
  if (streamed_) {
    file_ = File::temporary();
    return;
  }
  // A symbolic link keeps pointing at the result.
  std::error_code problem;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path), problem);
  if (problem) fail("cannot write: {}", problem.message());
  destination_ = resolved;
  int descriptor = open(resolved.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
  if (descriptor < 0) {  // NFS and Lustre have no unnamed files
    temporary_name_ = hidden_sibling(resolved);
    descriptor = open(temporary_name_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
    if (descriptor < 0) fail_system("cannot write");
    name_to_remove = temporary_name_.c_str();
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
      if (const auto old_handler = std::signal(signal, remove_and_die); old_handler != SIG_DFL)
        std::signal(signal, old_handler);
    }
  }
  file_ = std::make_shared<File>(descriptor);
}

OutputFile::~OutputFile() {
  name_to_remove = nullptr;
  if (!temporary_name_.empty()) unlink(temporary_name_.c_str());
}

void OutputFile::commit() {
  if (streamed_) {
    const File target(destination_ == "-" ? dup(STDOUT_FILENO) : open(destination_.c_str(), O_WRONLY | O_CLOEXEC));
    if (target.descriptor() < 0) fail_system("cannot write");
    const auto old_end = static_cast<off_t>(target.size());
    try {
      file_->copy_to(target.descriptor());
    } catch (const Error&) {
      // Half a table would look whole. Only a file can take it back.
      [[maybe_unused]] const int ignored = ftruncate(target.descriptor(), old_end);
      throw;
    }
    return;
  }
  // A private result stays private when it is replaced.
  if (struct stat old{}; stat(destination_.c_str(), &old) == 0) fchmod(file_->descriptor(), old.st_mode & 0777U);
  if (temporary_name_.empty()) {
    temporary_name_ = hidden_sibling(destination_);
    if (linkat(AT_FDCWD, file_->path().c_str(), AT_FDCWD, temporary_name_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_system("cannot write");
    }
  } else if (fsync(file_->descriptor()) != 0) {  // network file systems report a full disk only now
    fail_system("cannot write");
  }
  if (rename(temporary_name_.c_str(), destination_.c_str()) != 0) fail_system("cannot write");
}

}  // namespace backsolve::io
