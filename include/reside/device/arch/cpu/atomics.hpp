// Atomic accesses and fences on the CPU. arch/arch.hpp states their contract.
//
// ThreadSanitizer knows no fences, and C++ no ordering by dependency. So each access takes on the
// order that a fence beside it would give, and only `check` is told what a GPU would do.
#pragma once

#include <reside/device/arch/cpu/accesses.hpp>

namespace reside::detail::arch {

template <AtomicOp Op, MemoryOrder Order, Scope S, class T>
RESIDE_UNWATCHED Operand<T> atomic(T* at, Operand<T> a = 0, Operand<T> b = 0) {
  constexpr bool kIn = Op != kStore && (acquires(Order) || Order >= kBeginAcquire);
  constexpr bool kOut = Op != kLoad && (releases(Order) || Order == kDataflow);
  constexpr int kRead = kIn ? __ATOMIC_ACQUIRE : __ATOMIC_RELAXED;
  constexpr int kOrder = !kOut ? kRead : kIn ? __ATOMIC_ACQ_REL : __ATOMIC_RELEASE;
  if constexpr (Op == kLoad) touched<const T>(at, sizeof(T));
  if constexpr (Op != kLoad) touched(at, sizeof(T));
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
void fence(bool /*needed*/ = true) {}

template <MemoryOrder Order, Scope S>
void store_pair(u64* at, u64 first, u64 second) {
  atomic<kStore, Order, S>(at, first);
  atomic<kStore, Order, S>(at + 1, second);
}

template <MemoryOrder Order, Scope S>
void load_pair(const u64* at, u64& first, u64& second) {
  first = atomic<kLoad, Order, S>(at);
  second = atomic<kLoad, Order, S>(at + 1);
}

constexpr bool kHostCopiesSeeDeviceScope = true;

}  // namespace reside::detail::arch
