#include <backsolve/core/number.hpp>
#include <backsolve/core/parallel.hpp>

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <exception>

namespace backsolve {

std::size_t default_thread_count() {
  const char* slurm = std::getenv("SLURM_CPUS_PER_TASK");
  const double requested = slurm != nullptr ? try_number(slurm).value_or(0) : 0;
  if (requested >= 1 && requested <= 4096) return static_cast<std::size_t>(requested);
  return static_cast<std::size_t>(omp_get_max_threads());
}

void set_thread_count(std::size_t count) { omp_set_num_threads(static_cast<int>(count)); }

std::size_t thread_count() { return omp_in_parallel() != 0 ? 1 : static_cast<std::size_t>(omp_get_max_threads()); }

void parallel_ranges(std::size_t count, std::size_t grain, const std::function<void(Range)>& body) {
  const std::size_t grains = ceil_div(count, grain);
  const std::size_t parts = std::min(thread_count(), grains);
  if (parts <= 1) {
    if (count > 0) body({0, count, 0});
    return;
  }
  std::vector<std::exception_ptr> failures(parts);
#pragma omp parallel for schedule(static, 1)
  for (std::size_t part = 0; part < parts; ++part) {
    try {
      body({grains * part / parts * grain, std::min(count, grains * (part + 1) / parts * grain), part});
    } catch (...) {
      failures[part] = std::current_exception();
    }
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void parallel_tasks(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::atomic<std::size_t> next = 0;
  parallel_ranges(count, 1, [&](Range /*range*/) {
    for (std::size_t index = next++; index < count; index = next++) task(index);
  });
}

}  // namespace backsolve
