// The words of the PTX memory model, in which device code states each atomic access and `check`
// judges it.
#pragma once

#include <reside/detail/abi/base.hpp>

namespace reside {

/// Whose threads an access is atomic with, or may share a lock. `system` adds the host.
enum class Scope { node, device, system };

namespace detail {

/// kAdd and kMax return nothing, which spares a GPU the wait for the answer.
enum AtomicOp : u8 {
  kLoad,
  kStore,
  kAdd,
  kMax,
  kExchange,
  kCompareExchange,
  kFetchAdd,
  kFetchMin,
  kFetchMax,
  kFetchAnd,
  kFetchOr
};

enum MemoryOrder : u8 {
  kRelaxed,
  kAcquire,
  kRelease,
  kAcqRel,
  /// An acquire empties L1, also for the other nodes of the multiprocessor. So it may come in two
  /// parts: this access, and a `fence<kAcquire>` only if the value calls for that.
  kBeginAcquire,
  /// Relaxed, for a word that carries its own data or follows a `fence<kAcqRel>`. A write that
  /// depends on what was received comes after the reads that the published value depended on.
  kDataflow
};

RESIDE_ANYWHERE constexpr bool acquires(MemoryOrder order) {
  return order == kAcquire || order == kAcqRel;
}
RESIDE_ANYWHERE constexpr bool releases(MemoryOrder order) {
  return order == kRelease || order == kAcqRel;
}

template <class T>
struct Unqualified {
  using Type = T;
};
template <class T>
struct Unqualified<const T> : Unqualified<T> {};

/// A value of T that takes no part in deducing T.
template <class T>
using Operand = typename Unqualified<T>::Type;

}  // namespace detail
}  // namespace reside
