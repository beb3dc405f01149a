#include <backsolve/core/error.hpp>
#include <backsolve/core/memory.hpp>
#include <backsolve/core/number.hpp>

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

namespace backsolve {
namespace {

/// Lowers `limit` to the tightest one of the process's control group and its ancestors, in either version.
void apply_control_groups(double& limit) {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    for (std::string group = line.substr(line.rfind(':') + 1);; group.erase(group.rfind('/'))) {
      std::ifstream file(unified ? "/sys/fs/cgroup" + group + "/memory.max"
                                 : "/sys/fs/cgroup/memory" + group + "/memory.limit_in_bytes");
      if (double bytes = 0; file >> bytes) limit = std::min(limit, bytes);
      if (group.find('/') == std::string::npos) break;
    }
  }
}

double memory_limit() {
  double limit = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit cap{};
    if (getrlimit(resource, &cap) == 0) limit = std::min(limit, static_cast<double>(cap.rlim_cur));
  }
  apply_control_groups(limit);
  if (const char* setting = std::getenv("BACKSOLVE_MEMORY_GB"))
    limit = std::min(limit, 1e9 * at_place("BACKSOLVE_MEMORY_GB", [&] { return parse_positive(setting); }));
  return limit;
}

}  // namespace

bool has_room_for_blas(std::size_t threads) {
  const std::size_t bytes = threads * (std::size_t{129} << 20U);
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

bool fits_in_memory(double bytes) {
  if (bytes <= 4.0 * slab_bytes) return true;
  static const double limit = memory_limit();
  return bytes <= 0.9 * limit;
}

void require_memory(double bytes, std::string_view purpose) {
  if (!fits_in_memory(bytes))
    fail("{} needs {:.3g} GB of memory, and this job has {:.3g} GB", purpose, bytes / 1e9, memory_limit() / 1e9);
}

}  // namespace backsolve
