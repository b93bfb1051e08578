// Atomic accesses and fences on NVIDIA GPUs. arch/arch.hpp states their contract.
#pragma once

#include <reside/detail/abi/memory_model.hpp>

namespace reside::detail::arch {

#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
constexpr bool kHasAcquireFence = true;
#else
constexpr bool kHasAcquireFence = false;
#endif

template <MemoryOrder Order, Scope S>
constexpr MemoryOrder kPtxOrder = Order == kDataflow                     ? kRelaxed
                                  : Order != kBeginAcquire               ? Order
                                  : kHasAcquireFence && S != Scope::node ? kRelaxed
                                                                         : kAcquire;

/// Naming the memory spares an update the test for shared memory, and the wait for its answer.
template <Scope S>
RESIDE_DEVICE usize ptx_address(const void* at) {
  return S == Scope::node ? reinterpret_cast<usize>(at) : __cvta_generic_to_global(at);
}

// An instruction must be a literal, so these spell out one for each order, scope and width.
// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-branch-clone)
#define RESIDE_PTX_LOAD(op, reg) \
  asm volatile(op " %0, [%1];" : "=" reg(old) : "l"(address) : "memory")
#define RESIDE_PTX_WRITE(op, reg) asm volatile(op " [%0], %1;" ::"l"(address), reg(a) : "memory")
#define RESIDE_PTX_UPDATE(op, reg) \
  asm volatile(op " %0, [%1], %2;" : "=" reg(old) : "l"(address), reg(a) : "memory")
#define RESIDE_PTX_COMPARE(op, reg) \
  asm volatile(op " %0, [%1], %2, %3;" : "=" reg(old) : "l"(address), reg(a), reg(b) : "memory")

#define RESIDE_PTX_SCOPED(form, op, type, reg)                        \
  if constexpr (S == Scope::node) form(op ".cta" type, reg);          \
  if constexpr (S == Scope::device) form(op ".gpu.global" type, reg); \
  if constexpr (S == Scope::system) form(op ".sys.global" type, reg)
#define RESIDE_PTX_ORDERED(form, op, type, reg)        \
  if constexpr (kOrder == kRelaxed) {                  \
    RESIDE_PTX_SCOPED(form, op ".relaxed", type, reg); \
  }                                                    \
  if constexpr (kOrder == kAcquire) {                  \
    RESIDE_PTX_SCOPED(form, op ".acquire", type, reg); \
  }                                                    \
  if constexpr (kOrder == kRelease) {                  \
    RESIDE_PTX_SCOPED(form, op ".release", type, reg); \
  }                                                    \
  if constexpr (kOrder == kAcqRel) {                   \
    RESIDE_PTX_SCOPED(form, op ".acq_rel", type, reg); \
  }
#define RESIDE_PTX(when, form, op, kind)         \
  if constexpr ((when) && sizeof(T) == 4) {      \
    RESIDE_PTX_ORDERED(form, op, kind "32", "r") \
  }                                              \
  if constexpr ((when) && sizeof(T) == 8) {      \
    RESIDE_PTX_ORDERED(form, op, kind "64", "l") \
  }

template <AtomicOp Op, MemoryOrder Order, Scope S, class T>
RESIDE_DEVICE Operand<T> atomic(T* at, Operand<T> a = 0, Operand<T> b = 0) {
  constexpr MemoryOrder kOrder = kPtxOrder<Order, S>;
  constexpr bool kSign = kSigned<Operand<T>>;
  if constexpr (S == Scope::node && (Op == kLoad || Op == kStore)) {
    // As updates, so that compute-sanitizer can tell them from races in shared memory.
    return atomic<Op == kLoad ? kFetchAdd : kExchange, Order, S>(const_cast<Operand<T>*>(at), a);
  } else if constexpr (sizeof(T) == 1) {
    if constexpr (Op == kLoad) return *static_cast<const volatile T*>(at);
    if constexpr (Op == kStore) *static_cast<volatile T*>(at) = a;
    return 0;
  } else {
    const usize address = ptx_address<S>(at);
    Operand<T> old = 0;
    if constexpr (sizeof(T) == 2 && Op == kLoad) RESIDE_PTX_LOAD("ld.relaxed.sys.global.b16", "h");
    if constexpr (sizeof(T) == 2 && Op == kStore)
      RESIDE_PTX_WRITE("st.relaxed.sys.global.b16", "h");
    RESIDE_PTX(Op == kLoad, RESIDE_PTX_LOAD, "ld", ".b")
    RESIDE_PTX(Op == kStore, RESIDE_PTX_WRITE, "st", ".b")
    RESIDE_PTX(Op == kAdd, RESIDE_PTX_WRITE, "red.add", ".u")
    RESIDE_PTX(Op == kMax && !kSign, RESIDE_PTX_WRITE, "red.max", ".u")
    RESIDE_PTX(Op == kMax && kSign, RESIDE_PTX_WRITE, "red.max", ".s")
    RESIDE_PTX(Op == kExchange, RESIDE_PTX_UPDATE, "atom.exch", ".b")
    RESIDE_PTX(Op == kCompareExchange, RESIDE_PTX_COMPARE, "atom.cas", ".b")
    RESIDE_PTX(Op == kFetchAdd, RESIDE_PTX_UPDATE, "atom.add", ".u")
    RESIDE_PTX(Op == kFetchMin && !kSign, RESIDE_PTX_UPDATE, "atom.min", ".u")
    RESIDE_PTX(Op == kFetchMin && kSign, RESIDE_PTX_UPDATE, "atom.min", ".s")
    RESIDE_PTX(Op == kFetchMax && !kSign, RESIDE_PTX_UPDATE, "atom.max", ".u")
    RESIDE_PTX(Op == kFetchMax && kSign, RESIDE_PTX_UPDATE, "atom.max", ".s")
    RESIDE_PTX(Op == kFetchAnd, RESIDE_PTX_UPDATE, "atom.and", ".b")
    RESIDE_PTX(Op == kFetchOr, RESIDE_PTX_UPDATE, "atom.or", ".b")
    return old;
  }
}

#define RESIDE_PTX_ACQUIRE_IF(scope)                                           \
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p fence.acquire." scope \
               "; }" ::"r"(needed ? 1U : 0U)                                   \
               : "memory")

template <MemoryOrder Order, Scope S>
RESIDE_DEVICE void fence([[maybe_unused]] bool needed = true) {
  if constexpr (Order == kAcqRel) {
    if (needed && S == Scope::system) asm volatile("fence.acq_rel.sys;" ::: "memory");
    if (needed && S != Scope::system) asm volatile("fence.acq_rel.gpu;" ::: "memory");
  } else if constexpr (kPtxOrder<kBeginAcquire, S> == kRelaxed) {
    if constexpr (S == Scope::system) RESIDE_PTX_ACQUIRE_IF("sys");
    if constexpr (S == Scope::device) RESIDE_PTX_ACQUIRE_IF("gpu");
  }
}

RESIDE_DEVICE void sequential_fence() { asm volatile("fence.sc.sys;" ::: "memory"); }

template <MemoryOrder Order, Scope S>
RESIDE_DEVICE void store_pair(u64* at, u64 first, u64 second) {
  static_assert(kPtxOrder<Order, S> == kRelaxed && S != Scope::node);
  const usize address = ptx_address<S>(at);
  if constexpr (S == Scope::system) {
    asm volatile("st.relaxed.sys.global.v2.b64 [%0], {%1, %2};" ::"l"(address), "l"(first),
                 "l"(second)
                 : "memory");
  } else {
    asm volatile("st.relaxed.gpu.global.v2.b64 [%0], {%1, %2};" ::"l"(address), "l"(first),
                 "l"(second)
                 : "memory");
  }
}
// NOLINTEND(bugprone-macro-parentheses,bugprone-branch-clone)

template <MemoryOrder Order, Scope S>
RESIDE_DEVICE void load_pair(const u64* at, u64& first, u64& second) {
  static_assert(kPtxOrder<Order, S> == kRelaxed && S == Scope::device);
  asm volatile("ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2];"
               : "=l"(first), "=l"(second)
               : "l"(ptx_address<S>(at))
               : "memory");
}

RESIDE_DEVICE Array<u32, 4> load_quad(const u32* at) {
  Array<u32, 4> words;
  asm volatile("ld.relaxed.gpu.global.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "l"(ptx_address<Scope::device>(at))
               : "memory");
  return words;
}

/// A write to device memory is complete once it is in L2, also for the host's copies.
constexpr bool kHostCopiesSeeDeviceScope = true;

#undef RESIDE_PTX_LOAD
#undef RESIDE_PTX_WRITE
#undef RESIDE_PTX_UPDATE
#undef RESIDE_PTX_COMPARE
#undef RESIDE_PTX_SCOPED
#undef RESIDE_PTX_ORDERED
#undef RESIDE_PTX
#undef RESIDE_PTX_ACQUIRE_IF

}  // namespace reside::detail::arch
