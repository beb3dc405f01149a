#pragma once

#include <cstddef>
#include <new>
#include <string_view>
#include <vector>

namespace backsolve {

/// Streamed data moves in pieces of about this size: large enough to hide each call, small enough for a cache.
inline constexpr std::size_t slab_bytes = std::size_t{4} << 20U;

/// Fails, with the amount needed, if `bytes` more cannot fit under the machine's memory, the control group's limit or
/// `ulimit`. Sizes are doubles so that absurd products do not wrap around.
void require_memory(double bytes, std::string_view purpose);
bool fits_in_memory(double bytes);

/// Whether `ulimit` leaves room for the address space that OpenBLAS reserves for so many threads, once when it is
/// loaded and again when they first call it. If there is none, it tries for ever.
bool has_room_for_blas(std::size_t threads);
inline constexpr const char* no_room_for_blas =
    "the limit on address space leaves no room for OpenBLAS, which reserves 270 MB a thread; raise ulimit "
    "-v, or lower OMP_NUM_THREADS";

/// The widest vector register, and a cache line.
inline constexpr std::align_val_t vector_alignment{64};

template <class T>
struct AlignedAllocator {
  using value_type = T;
  AlignedAllocator() = default;
  template <class Other>
  explicit AlignedAllocator(const AlignedAllocator<Other>& /*other*/) {}
  T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), vector_alignment)); }
  void deallocate(T* data, std::size_t /*count*/) { ::operator delete(data, vector_alignment); }
  bool operator==(const AlignedAllocator&) const = default;
};

/// Work space for vector code and transforms.
template <class T>
using Buffer = std::vector<T, AlignedAllocator<T>>;

}  // namespace backsolve
