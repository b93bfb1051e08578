// Atomic accesses and fences on AMD GPUs. arch/arch.hpp states their contract.
//
// Each access is a relaxed one beside a fence. Clang's own acquire or release orders only the
// address space that it accesses, and a lock in shared memory must also guard device memory.
#pragma once

#include <reside/detail/abi/memory_model.hpp>
#include <reside/device/arch/hip/threads.hpp>

namespace reside::detail::arch {

// The builtin takes only literals. No fence invalidates the scalar cache, which the compiler uses
// for memory that it sees no write to, so the empty statement looks like one.
#define RESIDE_HIP_FENCE(order)                                               \
  if constexpr (S == Scope::node) __builtin_amdgcn_fence(order, "workgroup"); \
  if constexpr (S == Scope::device) __builtin_amdgcn_fence(order, "agent");   \
  if constexpr (S == Scope::system) __builtin_amdgcn_fence(order, "");        \
  asm volatile("" ::: "memory")

template <Scope S>
RESIDE_DEVICE void release() {
  RESIDE_HIP_FENCE(__ATOMIC_RELEASE);
  drain();
}

template <Scope S>
RESIDE_DEVICE void acquire() {
  RESIDE_HIP_FENCE(__ATOMIC_ACQUIRE);
}

#undef RESIDE_HIP_FENCE

template <AtomicOp Op, MemoryOrder Order, Scope S, class T>
RESIDE_DEVICE Operand<T> atomic(T* at, Operand<T> a = 0, Operand<T> b = 0) {
  constexpr int kScope = S == Scope::node     ? __HIP_MEMORY_SCOPE_WORKGROUP
                         : S == Scope::device ? __HIP_MEMORY_SCOPE_AGENT
                                              : __HIP_MEMORY_SCOPE_SYSTEM;
  constexpr int kOrder = __ATOMIC_RELAXED;
  if constexpr (releases(Order)) release<S>();
  if constexpr (S != Scope::node) at = in_device_memory(at);
  if constexpr (Op == kLoad) a = __hip_atomic_load(at, kOrder, kScope);
  if constexpr (Op == kStore) __hip_atomic_store(at, a, kOrder, kScope);
  if constexpr (Op == kAdd || Op == kFetchAdd) a = __hip_atomic_fetch_add(at, a, kOrder, kScope);
  if constexpr (Op == kMax || Op == kFetchMax) a = __hip_atomic_fetch_max(at, a, kOrder, kScope);
  if constexpr (Op == kFetchMin) a = __hip_atomic_fetch_min(at, a, kOrder, kScope);
  if constexpr (Op == kFetchAnd) a = __hip_atomic_fetch_and(at, a, kOrder, kScope);
  if constexpr (Op == kFetchOr) a = __hip_atomic_fetch_or(at, a, kOrder, kScope);
  if constexpr (Op == kExchange) a = __hip_atomic_exchange(at, a, kOrder, kScope);
  if constexpr (Op == kCompareExchange)
    __hip_atomic_compare_exchange_strong(at, &a, b, kOrder, kOrder, kScope);
  if constexpr (acquires(Order) || Order == kBeginAcquire) acquire<S>();
  return a;
}

template <MemoryOrder Order, Scope S>
RESIDE_DEVICE void fence(bool needed = true) {
  if (Order != kAcqRel || !needed) return;
  release<S>();
  acquire<S>();
}

RESIDE_DEVICE void sequential_fence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

template <MemoryOrder Order, Scope S>
RESIDE_DEVICE void store_pair(u64* at, u64 first, u64 second) {
  atomic<kStore, Order, S>(at, first);
  atomic<kStore, Order, S>(at + 1, second);
}

template <MemoryOrder Order, Scope S>
RESIDE_DEVICE void load_pair(const u64* at, u64& first, u64& second) {
  first = atomic<kLoad, Order, S>(at);
  second = atomic<kLoad, Order, S>(at + 1);
}

RESIDE_DEVICE Array<u32, 4> load_quad(const u32* at) {
  Array<u32, 4> words;
  for (u32 i = 0; i < 4; ++i) words[i] = atomic<kLoad, kRelaxed, Scope::device>(at + i);
  return words;
}

/// The host's copies don't pass through L2.
constexpr bool kHostCopiesSeeDeviceScope = false;

}  // namespace reside::detail::arch
