// Atomic operations on AMD GPUs. arch/cuda/atomics.hpp documents them.
//
// Each is a relaxed access beside a fence. Clang's own acquire or release orders only the address
// space that it accesses, and a lock in shared memory must also guard device memory.
#pragma once

#include <reside/device/arch/hip/threads.hpp>

namespace reside::detail::arch {

// The builtin takes only literals. No fence invalidates the scalar cache, which the compiler uses
// for memory that it sees no write to, so the empty statement looks like one.
#define RESIDE_HIP_FENCE(order)                                                                    \
  if constexpr (Scope == __HIP_MEMORY_SCOPE_WORKGROUP) __builtin_amdgcn_fence(order, "workgroup"); \
  if constexpr (Scope == __HIP_MEMORY_SCOPE_AGENT) __builtin_amdgcn_fence(order, "agent");         \
  if constexpr (Scope == __HIP_MEMORY_SCOPE_SYSTEM) __builtin_amdgcn_fence(order, "");             \
  asm volatile("" ::: "memory")

/// A value of T that takes no part in deducing T.
template <class T>
using Operand = typename Choose<true, T, T>::Type;

template <int Scope>
struct Accesses {
  static RESIDE_DEVICE void release() {
    RESIDE_HIP_FENCE(__ATOMIC_RELEASE);
    drain();
  }
  static RESIDE_DEVICE void acquire() { RESIDE_HIP_FENCE(__ATOMIC_ACQUIRE); }

  template <class T>
  static RESIDE_DEVICE T acquired(T value) {
    acquire();
    return value;
  }

  template <class T>
  static RESIDE_DEVICE T* address(T* at) {
    return Scope == __HIP_MEMORY_SCOPE_WORKGROUP ? at : in_device_memory(at);
  }

  template <class T>
  static RESIDE_DEVICE T load_relaxed(const T* at) {
    return __hip_atomic_load(address(at), __ATOMIC_RELAXED, Scope);
  }
  template <class T>
  static RESIDE_DEVICE T load_acquire(const T* at) {
    return acquired(load_relaxed(at));
  }
  template <class T>
  static RESIDE_DEVICE T load_begin_acquire(const T* at) {
    return load_acquire(at);
  }
  static RESIDE_DEVICE void finish_acquire(bool /*needed*/ = true) {}
  template <class T>
  static RESIDE_DEVICE void store_relaxed(T* at, Operand<T> value) {
    __hip_atomic_store(address(at), value, __ATOMIC_RELAXED, Scope);
  }
  template <class T>
  static RESIDE_DEVICE void store_release(T* at, Operand<T> value) {
    release();
    store_relaxed(at, value);
  }
};

template <int Scope>
struct Updates : Accesses<Scope> {
  using Accesses<Scope>::acquired;
  using Accesses<Scope>::address;
  using Accesses<Scope>::release;

  template <class T>
  static RESIDE_DEVICE T fetch_add_relaxed(T* at, Operand<T> value) {
    return __hip_atomic_fetch_add(address(at), value, __ATOMIC_RELAXED, Scope);
  }
  template <class T>
  static RESIDE_DEVICE T fetch_add_acquire(T* at, Operand<T> value) {
    return acquired(fetch_add_relaxed(at, value));
  }
  template <class T>
  static RESIDE_DEVICE T fetch_add_acq_rel(T* at, Operand<T> value) {
    release();
    return fetch_add_acquire(at, value);
  }
  template <class T>
  static RESIDE_DEVICE void add_relaxed(T* at, Operand<T> value) {
    fetch_add_relaxed(at, value);
  }
  template <class T>
  static RESIDE_DEVICE void add_release(T* at, Operand<T> value) {
    release();
    add_relaxed(at, value);
  }
  template <class T>
  static RESIDE_DEVICE T exchange_relaxed(T* at, Operand<T> value) {
    return __hip_atomic_exchange(address(at), value, __ATOMIC_RELAXED, Scope);
  }
  template <class T>
  static RESIDE_DEVICE T exchange_release(T* at, Operand<T> value) {
    release();
    return exchange_relaxed(at, value);
  }
  template <class T>
  static RESIDE_DEVICE T fetch_or_begin_acquire(T* at, Operand<T> value) {
    return acquired(__hip_atomic_fetch_or(address(at), value, __ATOMIC_RELAXED, Scope));
  }
  template <class T>
  static RESIDE_DEVICE T compare_exchange_acquire(T* at, Operand<T> expected, Operand<T> value) {
    __hip_atomic_compare_exchange_strong(address(at), &expected, value, __ATOMIC_RELAXED,
                                         __ATOMIC_RELAXED, Scope);
    return acquired(expected);
  }
  static RESIDE_DEVICE u64 compare_exchange_acq_rel(u64* at, u64 expected, u64 value) {
    release();
    return compare_exchange_acquire(at, expected, value);
  }
};

using NodeScope = Updates<__HIP_MEMORY_SCOPE_WORKGROUP>;
using DeviceScope = Updates<__HIP_MEMORY_SCOPE_AGENT>;
using SystemScope = Accesses<__HIP_MEMORY_SCOPE_SYSTEM>;

template <u32 Count, class Line>
RESIDE_DEVICE void add_release_to_each(Line* lines, u32 value) {
  DeviceScope::release();
  RESIDE_UNROLL
  for (u32 i = 0; i < Count; ++i) DeviceScope::add_relaxed(&lines[i].word, value);
}

RESIDE_DEVICE void store_pair_relaxed(u64* at, u64 first, u64 second) {
  DeviceScope::store_relaxed(at, first);
  DeviceScope::store_relaxed(at + 1, second);
}
RESIDE_DEVICE void load_pair_relaxed(const u64* at, u64& first, u64& second) {
  first = DeviceScope::load_relaxed(at);
  second = DeviceScope::load_relaxed(at + 1);
}

struct Dataflow {
  static RESIDE_DEVICE void add(u64* at, u64 value) { DeviceScope::add_relaxed(at, value); }
  static RESIDE_DEVICE void store(u64* at, u64 value) { DeviceScope::store_relaxed(at, value); }

  static RESIDE_DEVICE u64 fetch_add(u64* at, u64 value) {
    return DeviceScope::fetch_add_relaxed(at, value);
  }
  static RESIDE_DEVICE void raise(u64* at, u64 least) {
    __hip_atomic_fetch_max(in_device_memory(at), least, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
  }

  /// The host's copies don't pass through L2, so even writes to device memory need the wide fence.
  static RESIDE_DEVICE void fence(bool /*wrote_host*/) {
    SystemScope::release();
    SystemScope::acquire();
  }

  static RESIDE_DEVICE void tell_host(u64* at, u64 value) { SystemScope::store_relaxed(at, value); }
  static RESIDE_DEVICE void tell_host(u64* at, u64 first, u64 second) {
    tell_host(at, first);
    tell_host(at + 1, second);
  }
};

#undef RESIDE_HIP_FENCE

}  // namespace reside::detail::arch
