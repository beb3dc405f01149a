#include <backsolve/core/number.hpp>
#include <backsolve/core/simd.hpp>

#include <cstdlib>

namespace backsolve {

std::size_t detect_vector_bytes() {
#ifdef __x86_64__
  const char* setting = std::getenv("BACKSOLVE_VECTOR_BYTES");
  const double cap = setting != nullptr ? try_number(setting).value_or(64) : 64;
  if (cap >= 64 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) return 64;
  if (cap >= 32 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return 32;
#endif
  return 16;
}

}  // namespace backsolve
