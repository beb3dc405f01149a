#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <vector>

namespace backsolve {

/// `SLURM_CPUS_PER_TASK`, else `OMP_NUM_THREADS`, else the affinity mask.
std::size_t default_thread_count();
void set_thread_count(std::size_t count);

/// The threads that a parallel loop would use here: one inside another parallel loop.
std::size_t thread_count();

/// One thread's part of a loop. `part` is below `thread_count()`, for indexing work space.
struct Range {
  std::size_t begin;
  std::size_t end;
  std::size_t part;
  [[nodiscard]] std::size_t size() const { return end - begin; }
};

/// Cuts [0, count) into a contiguous range per thread, at multiples of `grain`. The cuts depend only on the arguments
/// and the thread count, so results repeat. The exception of the earliest range is rethrown.
void parallel_ranges(std::size_t count, std::size_t grain, const std::function<void(Range)>& body);

/// For tasks of uneven length that do not depend on each other or on the thread that runs them.
void parallel_tasks(std::size_t count, const std::function<void(std::size_t)>& task);

/// Elements worth a thread of their own in a loop of a few operations each.
inline constexpr std::size_t element_grain = 16384;

/// Adds, in a fixed order, the `std::array<double, N>` that `body` returns for each range.
template <class Body>
auto parallel_sums(std::size_t count, std::size_t grain, const Body& body) {
  using Sums = decltype(body(Range{}));
  if (count <= grain) return body(Range{0, count, 0});
  std::vector<Sums> parts(thread_count());
  parallel_ranges(count, grain, [&](Range range) { parts[range.part] = body(range); });
  Sums total{};
  for (const Sums& part : parts) {
    for (std::size_t i = 0; i < total.size(); ++i) total[i] += part[i];
  }
  return total;
}

}  // namespace backsolve
