#pragma once

#include <cstddef>

/// Vector code that is chosen at run time, so that one build serves every node of a cluster.
///
///     with_widest_vectors([&](auto width) { ... });
///
/// compiles the lambda, and all that it calls inline, once per instruction set. Plain loops inside are vectorised by
/// the compiler; kernels that must stay in registers use `Pack<T, width>`. Call it inside a parallel loop, not around
/// one: the body of a parallel loop is a function of its own.
namespace backsolve {

template <std::size_t register_bytes>
struct VectorWidth {
  static constexpr std::size_t bytes = register_bytes;
};

namespace simd_detail {

template <class T, std::size_t bytes>
struct PackOf {
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from an alias
  typedef T Type __attribute__((vector_size(bytes)));
};

/// g++ copies 32 bytes by `memcpy` in two halves through the stack, which stalls the load that follows.
template <class P>
struct [[gnu::packed, gnu::may_alias]] Unaligned {
  P pack;
};

#ifdef __x86_64__
template <class Kernel>
[[gnu::target("avx512f,avx512dq,avx512bw,avx512vl,avx2,fma"), gnu::flatten]] void run_512(const Kernel& kernel) {
  kernel(VectorWidth<64>{});
}

template <class Kernel>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_256(const Kernel& kernel) {
  kernel(VectorWidth<32>{});
}
#endif

}  // namespace simd_detail

/// A register of T. Arithmetic works lane by lane, and a scalar operand is broadcast.
template <class T, class Width>
using Pack = typename simd_detail::PackOf<T, Width::bytes>::Type;

template <class P, class T>
[[gnu::always_inline]] inline void load(P& pack, const T* source) {
  pack = reinterpret_cast<const simd_detail::Unaligned<P>*>(source)->pack;
}

template <class P, class T>
[[gnu::always_inline]] inline void store(const P& pack, T* destination) {
  reinterpret_cast<simd_detail::Unaligned<P>*>(destination)->pack = pack;
}

/// 64, 32 or 16: the processor's widest register, capped by `BACKSOLVE_VECTOR_BYTES` where that is set.
std::size_t detect_vector_bytes();
inline std::size_t vector_bytes() {
  static const std::size_t bytes = detect_vector_bytes();
  return bytes;
}

template <class Kernel>
void with_widest_vectors(const Kernel& kernel) {
#ifdef __x86_64__
  const std::size_t bytes = vector_bytes();
  if (bytes == 64) return simd_detail::run_512(kernel);
  if (bytes == 32) return simd_detail::run_256(kernel);
#endif
  kernel(VectorWidth<16>{});
}

}  // namespace backsolve
