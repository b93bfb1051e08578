// The CPU: each thread is a fiber, and every wait yields. arch/cuda.hpp documents the functions.
#pragma once

#include <reside/device/arch/cpu_services.hpp>

#define RESIDE_EXPORTED extern "C" __attribute__((visibility("default")))
#define RESIDE_KERNEL(threads, nodes_per_multiprocessor) RESIDE_EXPORTED

/// Filled in by the back end when it loads the program.
extern "C" {
__attribute__((visibility("protected"), weak)) reside::detail::CpuServices reside_services;
}

namespace reside::detail::arch {

constexpr bool kFloatAddHasOneNan = false;
constexpr bool kBranchesAreSlow = false;
constexpr u32 kPollingLanes = 1;

inline u32 thread_count() { return reside_services.current()->threads; }
inline u32 node_count() { return reside_services.current()->nodes; }
inline u32 thread_index() { return reside_services.current()->thread; }
inline u32 node_index() { return reside_services.current()->node; }

template <class T, u32 Kind>
T& node_local() {
  static_assert(sizeof(T) <= kCpuLocalBytes && Kind < kCpuLocalKinds);
  return *reinterpret_cast<T*>(reside_services.current()->locals + usize{Kind} * kCpuLocalBytes);
}

inline u8* shared_memory() { return reside_services.current()->shared; }

using LocalAddress = usize;

inline LocalAddress local_address(void* pointer) { return reinterpret_cast<usize>(pointer); }
// NOLINTNEXTLINE(performance-no-int-to-ptr)
inline void* local_pointer(LocalAddress address) { return reinterpret_cast<void*>(address); }

template <class T>
T pinned(T value) {
  return value;
}

inline u32 pinned_thread_index() { return thread_index(); }

template <class T>
T* in_device_memory(T* pointer) {
  return pointer;
}

inline void copy_bytes(void* to, const void* from, usize bytes) {
  __builtin_memcpy(to, from, bytes);
}
inline u32 leading_zeros(u32 bits) { return bits == 0 ? 32 : __builtin_clz(bits); }

inline void sync_warp() { reside_services.sync_warp(); }

/// Every lane's value, valid until the exchange after next.
template <class T>
const T* exchange_in_warp(T value) {
  CpuThread& self = *reside_services.current();
  T* values = reinterpret_cast<T*>(self.lanes + self.lanes_set * kCpuLaneSetBytes);
  self.lanes_set ^= 1;
  values[self.thread % kLanes] = value;
  sync_warp();
  return values;
}

template <class T>
T shuffle(T value, u32 lane) {
  return exchange_in_warp(value)[lane % kLanes];
}

inline u32 ballot(bool vote) {
  const u8* votes = exchange_in_warp<u8>(vote ? 1 : 0);
  u32 mask = 0;
  for (u32 lane = 0; lane < kLanes; ++lane) mask |= (votes[lane] & 1U) << lane;
  return mask & *reside_services.current()->live_lanes;
}

inline bool warp_is_whole() { return false; }
inline void sync_node() { reside_services.sync_node(); }

[[noreturn]] inline void exit_thread() {
  reside_services.exit_thread();
  __builtin_unreachable();
}

inline u64 now_ns() { return reside_services.now_ns(); }
inline u32 ticks() { return reside_services.current()->ticks; }
inline void pause() { reside_services.pause(); }
inline void sleep_ns(u32 /*nanoseconds*/) {}
inline void delay(u32 /*length*/) {}

template <class T>
struct Atomics {
  static T load_relaxed(const T* at) { return __atomic_load_n(at, __ATOMIC_RELAXED); }
  static T load_acquire(const T* at) { return __atomic_load_n(at, __ATOMIC_ACQUIRE); }
  static void store_relaxed(T* at, T value) { __atomic_store_n(at, value, __ATOMIC_RELAXED); }
  static void store_release(T* at, T value) { __atomic_store_n(at, value, __ATOMIC_RELEASE); }
  static void add_relaxed(T* at, T value) { __atomic_fetch_add(at, value, __ATOMIC_RELAXED); }
  static void add_release(T* at, T value) { __atomic_fetch_add(at, value, __ATOMIC_RELEASE); }
  static T fetch_add_relaxed(T* at, T value) {
    return __atomic_fetch_add(at, value, __ATOMIC_RELAXED);
  }
  static T fetch_add_acquire(T* at, T value) {
    return __atomic_fetch_add(at, value, __ATOMIC_ACQUIRE);
  }
  static T fetch_add_acq_rel(T* at, T value) {
    return __atomic_fetch_add(at, value, __ATOMIC_ACQ_REL);
  }
  static T exchange_relaxed(T* at, T value) {
    return __atomic_exchange_n(at, value, __ATOMIC_RELAXED);
  }
  static T exchange_release(T* at, T value) {
    return __atomic_exchange_n(at, value, __ATOMIC_RELEASE);
  }
};

template <class... T>
struct AtomicsFor : Atomics<T>... {
  static u32 fetch_or_acquire(u32* at, u32 value) {
    return __atomic_fetch_or(at, value, __ATOMIC_ACQUIRE);
  }
  static u32 compare_exchange_acquire(u32* at, u32 expected, u32 value) {
    __atomic_compare_exchange_n(at, &expected, value, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
    return expected;
  }

  using Atomics<T>::load_relaxed...;
  using Atomics<T>::load_acquire...;
  using Atomics<T>::store_relaxed...;
  using Atomics<T>::store_release...;
  using Atomics<T>::add_relaxed...;
  using Atomics<T>::add_release...;
  using Atomics<T>::fetch_add_relaxed...;
  using Atomics<T>::fetch_add_acquire...;
  using Atomics<T>::fetch_add_acq_rel...;
  using Atomics<T>::exchange_relaxed...;
  using Atomics<T>::exchange_release...;
};

struct NodeScope : AtomicsFor<u32> {};
struct DeviceScope : AtomicsFor<u32, u64> {};
struct SystemScope : AtomicsFor<u8, unsigned short, u32, u64> {};

template <u32 Count, class Line>
void add_release_to_each(Line* lines, u32 value) {
  for (u32 i = 0; i < Count; ++i) DeviceScope::add_release(&lines[i].word, value);
}

/// C++ has no ordering by dependency, so this takes the next stronger one.
struct Dataflow {
  static void add(u64* at, u64 value) { DeviceScope::add_release(at, value); }
  static void store(u64* at, u64 value) { DeviceScope::store_release(at, value); }
  static u64 load(const u64* at) { return DeviceScope::load_acquire(at); }
};

}  // namespace reside::detail::arch
