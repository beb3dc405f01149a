#include <backsolve/cli/process.hpp>
#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstring>

// Only the tools that use BLAS link it.
extern "C" [[gnu::weak]] char* openblas_get_config();

namespace backsolve::cli {
namespace {

// OpenMP and OpenBLAS take their settings from the environment as they load. What follows runs before that, when
// neither `getenv` nor `setenv` works yet.

/// What follows `start` in the entry that begins so, or null.
const char* setting(char** environment, std::string_view start) {
  for (; *environment != nullptr; ++environment) {
    if (std::string_view(*environment).starts_with(start)) return *environment + start.size();
  }
  return nullptr;
}

/// The list cannot grow, so a default borrows the place of an entry that no library looks at, until `main` begins.
struct Loan {
  char** place;
  char* own_entry;
};
Loan loan{};

void lend_default(char** environment, const char* entry) {
  if (setting(environment, {entry, std::strchr(entry, '=') + 1}) != nullptr) return;
  for (; *environment != nullptr; ++environment) {
    const std::string_view name(*environment, std::strcspn(*environment, "="));
    const auto has = [&](const char* part) { return name.find(part) != std::string_view::npos; };
    if (std::ranges::any_of(std::array{"OMP", "BLAS", "GOTO", "FORTRAN", "SAN_", "LD_", "MALLOC"}, has)) continue;
    loan = {environment, std::exchange(*environment, const_cast<char*>(entry))};
    return;
  }
}

void check_address_space(const char* program, char** environment) {
  cpu_set_t cores;
  if (openblas_get_config == nullptr || sched_getaffinity(0, sizeof(cores), &cores) != 0) return;
  auto threads = static_cast<double>(CPU_COUNT(&cores));
  if (const char* text = setting(environment, "OMP_NUM_THREADS="))
    std::from_chars(text, text + std::strlen(text), threads);
  if (has_room_for_blas(static_cast<std::size_t>(std::clamp(threads, 1.0, 128.0)))) return;
  dprintf(STDERR_FILENO, "%s: %s\n", program, no_room_for_blas);
  _exit(static_cast<int>(ExitStatus::bad_input));
}

void set_up_libraries(int /*count*/, char** arguments, char** environment) {
  check_address_space(arguments[0], environment);
  // Left alone, a waiting thread spins for milliseconds, and keeps the one that it waits for off a shared core.
  if (setting(environment, "OMP_WAIT_POLICY=") == nullptr) lend_default(environment, "GOMP_SPINCOUNT=4000");
}
[[gnu::section(".preinit_array"), gnu::used]] const auto before_libraries = &set_up_libraries;

/// A short job spends a quarter of its time on first touching 4 KB pages. So the heap is stretched once, and asked for
/// in large pages beyond what the smallest jobs use. Nothing is resident until it is touched.
void use_large_pages() {
  constexpr int stretch = 96 << 20;
  constexpr int small_jobs = 2 << 20;
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur != RLIM_INFINITY) return;
  mallopt(M_TOP_PAD, stretch);
  void* volatile growth = std::malloc(small_jobs);
  std::free(growth);
  mallopt(M_TOP_PAD, 128 << 10);
  madvise(static_cast<char*>(sbrk(0)) - stretch, stretch, MADV_HUGEPAGE);
}

}  // namespace

void prepare_process() {
  if (loan.place != nullptr) *loan.place = loan.own_entry;
  // A stream that the caller closed must not pass its number on to a file. Messages then go nowhere, and the others
  // fail.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDERR_FILENO ? O_WRONLY : O_RDONLY);
  }
  // Slabs are allocated and freed all the time: keep their pages, which the kernel would otherwise clear anew.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
  mallopt(M_ARENA_MAX, 2);  // each one reserves 64 MB of the address space that `ulimit -v` counts
  use_large_pages();
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {  // a stack keeps each of its inputs open
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // past `ulimit -f`, let the write fail with its reason
}

std::string linear_algebra() { return openblas_get_config != nullptr ? openblas_get_config() : ""; }

}  // namespace backsolve::cli
