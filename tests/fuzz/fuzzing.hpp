#pragma once

#include <backsolve/core/error.hpp>
#include <backsolve/core/parallel.hpp>
#include <backsolve/io/file.hpp>

#include <cstdlib>
#include <string_view>

/// Each target defines this. Any input may be refused with an Error; any other exception, a crash, a sanitizer's
/// report, a hang or memory beyond the job's limit is a fault.
void try_input(std::string_view input);

template <class Action>
void unless_refused(const Action& action) {
  try {
    action();
  } catch (const backsolve::Error&) {
    return;
  }
}

inline backsolve::io::FilePointer file_with(std::string_view bytes) {
  backsolve::io::FilePointer file = backsolve::io::File::temporary();
  file->append(bytes);
  return file;
}

// NOLINTBEGIN(misc-definitions-in-headers): each target is a program of one source
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  backsolve::set_thread_count(1);
  setenv("BACKSOLVE_MEMORY_GB", "0.2", 1);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  unless_refused([&] { try_input({data, size}); });
  return 0;
}
// NOLINTEND(misc-definitions-in-headers)
