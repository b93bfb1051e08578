// Atomic operations on the CPU. arch/cuda/atomics.hpp documents them.
#pragma once

#include <reside/device/arch/cpu/accesses.hpp>

namespace reside::detail::arch {

template <class T>
struct Atomics {
  RESIDE_UNWATCHED static T load_relaxed(const T* at) {
    return __atomic_load_n(touched(at, sizeof(*at)), __ATOMIC_RELAXED);
  }
  RESIDE_UNWATCHED static T load_acquire(const T* at) {
    return __atomic_load_n(touched(at, sizeof(*at)), __ATOMIC_ACQUIRE);
  }
  static T load_begin_acquire(const T* at) { return load_acquire(at); }
  RESIDE_UNWATCHED static void store_relaxed(T* at, T value) {
    __atomic_store_n(touched(at, sizeof(*at)), value, __ATOMIC_RELAXED);
  }
  RESIDE_UNWATCHED static void store_release(T* at, T value) {
    __atomic_store_n(touched(at, sizeof(*at)), value, __ATOMIC_RELEASE);
  }
  RESIDE_UNWATCHED static void add_relaxed(T* at, T value) {
    __atomic_fetch_add(touched(at, sizeof(*at)), value, __ATOMIC_RELAXED);
  }
  RESIDE_UNWATCHED static void add_release(T* at, T value) {
    __atomic_fetch_add(touched(at, sizeof(*at)), value, __ATOMIC_RELEASE);
  }
  RESIDE_UNWATCHED static T fetch_add_relaxed(T* at, T value) {
    return __atomic_fetch_add(touched(at, sizeof(*at)), value, __ATOMIC_RELAXED);
  }
  RESIDE_UNWATCHED static T fetch_add_acquire(T* at, T value) {
    return __atomic_fetch_add(touched(at, sizeof(*at)), value, __ATOMIC_ACQUIRE);
  }
  RESIDE_UNWATCHED static T fetch_add_acq_rel(T* at, T value) {
    return __atomic_fetch_add(touched(at, sizeof(*at)), value, __ATOMIC_ACQ_REL);
  }
  RESIDE_UNWATCHED static T exchange_relaxed(T* at, T value) {
    return __atomic_exchange_n(touched(at, sizeof(*at)), value, __ATOMIC_RELAXED);
  }
  RESIDE_UNWATCHED static T exchange_release(T* at, T value) {
    return __atomic_exchange_n(touched(at, sizeof(*at)), value, __ATOMIC_RELEASE);
  }
  RESIDE_UNWATCHED static T fetch_or_begin_acquire(T* at, T value) {
    return __atomic_fetch_or(touched(at, sizeof(*at)), value, __ATOMIC_ACQUIRE);
  }
};

template <class... T>
struct AtomicsFor : Atomics<T>... {
  static void finish_acquire(bool /*needed*/ = true) {}
  RESIDE_UNWATCHED static u32 compare_exchange_acquire(u32* at, u32 expected, u32 value) {
    __atomic_compare_exchange_n(touched(at, sizeof(*at)), &expected, value, false, __ATOMIC_ACQUIRE,
                                __ATOMIC_RELAXED);
    return expected;
  }

  RESIDE_UNWATCHED static u64 compare_exchange_acq_rel(u64* at, u64 expected, u64 value) {
    __atomic_compare_exchange_n(touched(at, sizeof(*at)), &expected, value, false, __ATOMIC_ACQ_REL,
                                __ATOMIC_ACQUIRE);
    return expected;
  }

  using Atomics<T>::load_relaxed...;
  using Atomics<T>::load_acquire...;
  using Atomics<T>::load_begin_acquire...;
  using Atomics<T>::store_relaxed...;
  using Atomics<T>::store_release...;
  using Atomics<T>::add_relaxed...;
  using Atomics<T>::add_release...;
  using Atomics<T>::fetch_add_relaxed...;
  using Atomics<T>::fetch_add_acquire...;
  using Atomics<T>::fetch_add_acq_rel...;
  using Atomics<T>::exchange_relaxed...;
  using Atomics<T>::exchange_release...;
  using Atomics<T>::fetch_or_begin_acquire...;
};

struct NodeScope : AtomicsFor<u32> {};
struct DeviceScope : AtomicsFor<u32, u64> {};
struct SystemScope : AtomicsFor<u8, unsigned short, u32, u64> {};

template <u32 Count, class Line>
void add_release_to_each(Line* lines, u32 value) {
  for (u32 i = 0; i < Count; ++i) DeviceScope::add_release(&lines[i].word, value);
}

inline void store_pair_relaxed(u64* at, u64 first, u64 second) {
  DeviceScope::store_relaxed(at, first);
  DeviceScope::store_relaxed(at + 1, second);
}
inline void load_pair_relaxed(const u64* at, u64& first, u64& second) {
  first = DeviceScope::load_relaxed(at);
  second = DeviceScope::load_relaxed(at + 1);
}

/// C++ has no ordering by dependency, so this takes the next stronger one.
struct Dataflow {
  static void add(u64* at, u64 value) { DeviceScope::add_release(at, value); }
  static void store(u64* at, u64 value) { DeviceScope::store_release(at, value); }
  static u64 fetch_add(u64* at, u64 value) { return DeviceScope::fetch_add_acq_rel(at, value); }
  static void raise(u64* at, u64 least) {
    for (u64 seen = 0; seen < least;)
      seen = DeviceScope::compare_exchange_acq_rel(at, seen, least) == seen
                 ? least
                 : DeviceScope::load_acquire(at);
  }
  static void fence(bool /*wrote_host*/) {}
  static void tell_host(u64* at, u64 value) { store(at, value); }
  static void tell_host(u64* at, u64 first, u64 second) {
    store(at, first);
    store(at + 1, second);
  }
};

}  // namespace reside::detail::arch
