// The accesses of <mesh/rt.h> through a plain pointer, and its fences.
#pragma once

#include <reside/device/detail/c/context.hpp>

namespace reside::detail {

/// A misaligned access would destroy a GPU's context.
template <class T>
RESIDE_DEVICE T* aligned(const u8* at, Site site) {
  const usize past = reinterpret_cast<usize>(at) % sizeof(T);
  if (past != 0) fail(Cause::misaligned_pointer, site, past, sizeof(T));
  return reinterpret_cast<T*>(const_cast<u8*>(at));
}

/// A relaxed access is kDataflow, since the program may put a fence beside it.
template <AtomicOp Op, class T>
RESIDE_DEVICE T c_atomic(const u8* pointer, T a, T b, bool orders, Site site) {
  // A CPU has no scopes, and `check` takes the system's for a plain access to the view.
  constexpr Scope kScope = arch::kLanesTakeTurns ? Scope::device : Scope::system;
  if constexpr (Op != kStore) break_spin(site);
  T* const at = aligned<T>(pointer, site);
  if constexpr (Op == kLoad || Op == kStore) {
    if (orders) return atomic<Op, Op == kLoad ? kAcquire : kRelease, kScope>(at, a);
  }
  return atomic<Op, kDataflow, kScope>(at, a, b);
}

// A GPU's volatile access is like one to the view but reaches any memory, and a CPU's is not
// atomic.
template <class T>
RESIDE_DEVICE T read_volatile(const u8* at, Site site) {
  if constexpr (!arch::kLanesTakeTurns) return *aligned<volatile T>(at, site);
  break_spin(site);
  return bit_cast<T>(atomic<kLoad, kRelaxed, Scope::system>(aligned<Bits<T>>(at, site)));
}

template <class T>
RESIDE_DEVICE void write_volatile(u8* at, T value, Site site) {
  if constexpr (arch::kLanesTakeTurns) {
    atomic<kStore, kRelaxed, Scope::system>(aligned<Bits<T>>(at, site), bit_cast<Bits<T>>(value));
  } else {
    *aligned<volatile T>(at, site) = value;
  }
}

}  // namespace reside::detail

// NOLINTBEGIN(misc-definitions-in-headers,bugprone-macro-parentheses): a program has one C++ unit,
// C calls these, and T is a type.
#define RESIDE_C_VOLATILE(name, T)                                                                \
  MESH_RT_FUNCTION T mesh_rt_read_##name(const uint8_t* at, const char* file, unsigned line) {    \
    return reside::detail::read_volatile<T>(at, reside::Site(file, line));                        \
  }                                                                                               \
  MESH_RT_FUNCTION void mesh_rt_write_##name(uint8_t* at, T x, const char* file, unsigned line) { \
    reside::detail::write_volatile(at, x, reside::Site(file, line));                              \
  }

#define RESIDE_C_ATOMIC(name, T)                                                                \
  MESH_RT_FUNCTION T mesh_rt_load_##name(const uint8_t* at, bool acquires, const char* file,    \
                                         unsigned line) {                                       \
    return reside::detail::c_atomic<reside::detail::kLoad, T>(at, 0, 0, acquires,               \
                                                              reside::Site(file, line));        \
  }                                                                                             \
  MESH_RT_FUNCTION void mesh_rt_store_##name(uint8_t* at, T x, bool releases, const char* file, \
                                             unsigned line) {                                   \
    reside::detail::c_atomic<reside::detail::kStore, T>(at, x, 0, releases,                     \
                                                        reside::Site(file, line));              \
  }

#define RESIDE_C_UPDATE(name, Op)                                                     \
  MESH_RT_FUNCTION uint32_t mesh_rt_##name(uint8_t* at, uint32_t x, const char* file, \
                                           unsigned line) {                           \
    return reside::detail::c_atomic<reside::detail::Op>(at, x, 0U, false,             \
                                                        reside::Site(file, line));    \
  }

RESIDE_C_VOLATILE(u8, uint8_t)
RESIDE_C_VOLATILE(u32, uint32_t)
RESIDE_C_VOLATILE(u64, uint64_t)
RESIDE_C_VOLATILE(f32, float)
RESIDE_C_ATOMIC(u32, uint32_t)
RESIDE_C_ATOMIC(u64, uint64_t)
RESIDE_C_UPDATE(fetch_add, kFetchAdd)
RESIDE_C_UPDATE(fetch_or, kFetchOr)
RESIDE_C_UPDATE(fetch_and, kFetchAnd)

MESH_RT_FUNCTION uint32_t mesh_rt_compare_exchange(uint8_t* at, uint32_t expected, uint32_t desired,
                                                   const char* file, unsigned line) {
  using namespace reside::detail;
  return c_atomic<kCompareExchange>(at, expected, desired, false, reside::Site(file, line));
}

MESH_RT_FUNCTION void mesh_rt_fence(bool is_sequential) {
  using namespace reside::detail;
  fence<kAcqRel, reside::Scope::system>();
  // A CPU's `fence` only informs `check`, and the views' accesses are relaxed.
  if (is_sequential || arch::kLanesTakeTurns) arch::sequential_fence();
}
// NOLINTEND(misc-definitions-in-headers,bugprone-macro-parentheses)
