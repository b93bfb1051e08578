// Atomic accesses and fences on the CPU. arch/arch.hpp states their contract.
//
// ThreadSanitizer knows no fences, and C++ no ordering by dependency. So each access takes on the
// order that a fence beside it would give, and only `check` is told what a GPU would do.
#pragma once

#include <reside/device/arch/cpu/accesses.hpp>

namespace reside::detail::arch {

template <AtomicOp Op, MemoryOrder Order, Scope S, class T>
RESIDE_UNWATCHED Operand<T> atomic(T* at, Operand<T> a = 0, Operand<T> b = 0,
                                   [[maybe_unused]] Site site = Site()) {
  constexpr bool kIn = Op != kStore && (acquires(Order) || Order >= kBeginAcquire);
  constexpr bool kOut = Op != kLoad && (releases(Order) || Order == kDataflow);
  constexpr int kRead = kIn ? __ATOMIC_ACQUIRE : __ATOMIC_RELAXED;
  constexpr int kOrder = !kOut ? kRead : kIn ? __ATOMIC_ACQ_REL : __ATOMIC_RELEASE;
  RESIDE_ANNOUNCE(atomic, at, {at, sizeof(T), &a, Op, Order, S, site});
  Operand<T> old = a;
  if constexpr (Op == kLoad) old = __atomic_load_n(at, kOrder);
  if constexpr (Op == kStore) __atomic_store_n(at, a, kOrder);
  if constexpr (Op == kAdd || Op == kFetchAdd) old = __atomic_fetch_add(at, a, kOrder);
  if constexpr (Op == kFetchAnd) old = __atomic_fetch_and(at, a, kOrder);
  if constexpr (Op == kFetchOr) old = __atomic_fetch_or(at, a, kOrder);
  if constexpr (Op == kExchange) old = __atomic_exchange_n(at, a, kOrder);
  if constexpr (Op == kCompareExchange)
    __atomic_compare_exchange_n(at, &old, b, false, kOrder, kRead);
  if constexpr (Op == kMax || Op == kFetchMax || Op == kFetchMin) {
    old = __atomic_load_n(at, __ATOMIC_RELAXED);
    while (!__atomic_compare_exchange_n(at, &old, (Op == kFetchMin ? a < old : a > old) ? a : old,
                                        true, kOrder, __ATOMIC_RELAXED)) {
    }
  }
  return old;
}

template <MemoryOrder Order, Scope S>
RESIDE_UNWATCHED void fence(bool needed = true, [[maybe_unused]] Site site = Site()) {
  if (needed) {
    RESIDE_ANNOUNCE(atomic, nullptr, {nullptr, 0, nullptr, kLoad, Order, S, site});
#if !defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
    __atomic_thread_fence(__ATOMIC_ACQ_REL);
#endif
  }
}

RESIDE_UNWATCHED inline void sequential_fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

template <MemoryOrder Order, Scope S>
void store_pair(u64* at, u64 first, u64 second, Site site = Site()) {
  atomic<kStore, Order, S>(at, first, 0, site);
  atomic<kStore, Order, S>(at + 1, second, 0, site);
}

template <MemoryOrder Order, Scope S>
void load_pair(const u64* at, u64& first, u64& second, Site site = Site()) {
  first = atomic<kLoad, Order, S>(at, 0, 0, site);
  second = atomic<kLoad, Order, S>(at + 1, 0, 0, site);
}

RESIDE_DEVICE Array<u32, 4> load_quad(const u32* at) {
  Array<u32, 4> words;
  for (u32 i = 0; i < 4; ++i) words[i] = atomic<kLoad, kRelaxed, Scope::device>(at + i);
  return words;
}

constexpr bool kHostCopiesSeeDeviceScope = true;

}  // namespace reside::detail::arch
