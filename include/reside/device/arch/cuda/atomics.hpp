// Atomic operations on NVIDIA GPUs. The type gives the scope, and the name the ordering.
#pragma once

#include <reside/detail/abi/base.hpp>

namespace reside::detail::arch {

// An acquire empties L1, also for the other nodes of the multiprocessor. So it comes in two parts:
// `begin_acquire` accesses the word, and `finish_acquire` follows only if its value calls for that.
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define RESIDE_PTX_BEGIN "relaxed"
#define RESIDE_PTX_FINISH_ACQUIRE(scope)                                         \
  static RESIDE_DEVICE void finish_acquire(bool needed = true) {                 \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p fence.acquire." scope \
                 "; }" ::"r"(needed ? 1U : 0U)                                   \
                 : "memory");                                                    \
  }
#else
#define RESIDE_PTX_BEGIN "acquire"
#define RESIDE_PTX_FINISH_ACQUIRE(scope) \
  static RESIDE_DEVICE void finish_acquire(bool /*needed*/ = true) {}
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and pieces of instructions.
#define RESIDE_PTX_LOAD(name, op, T, reg)                                       \
  static RESIDE_DEVICE T name(const T* at) {                                    \
    T old;                                                                      \
    asm volatile(op " %0, [%1];" : "=" reg(old) : "l"(address(at)) : "memory"); \
    return old;                                                                 \
  }
#define RESIDE_PTX_STORE(name, op, T, reg)                                   \
  static RESIDE_DEVICE void name(T* at, T value) {                           \
    asm volatile(op " [%0], %1;" ::"l"(address(at)), reg(value) : "memory"); \
  }
#define RESIDE_PTX_UPDATE(name, op, T, reg)                                                     \
  static RESIDE_DEVICE T name(T* at, T value) {                                                 \
    T old;                                                                                      \
    asm volatile(op " %0, [%1], %2;" : "=" reg(old) : "l"(address(at)), reg(value) : "memory"); \
    return old;                                                                                 \
  }
#define RESIDE_PTX_ACCESSES(scope, T, bits, reg)                                          \
  RESIDE_PTX_LOAD(load_relaxed, "ld.relaxed." scope ".b" bits, T, reg)                    \
  RESIDE_PTX_LOAD(load_acquire, "ld.acquire." scope ".b" bits, T, reg)                    \
  RESIDE_PTX_LOAD(load_begin_acquire, "ld." RESIDE_PTX_BEGIN "." scope ".b" bits, T, reg) \
  RESIDE_PTX_STORE(store_relaxed, "st.relaxed." scope ".b" bits, T, reg)                  \
  RESIDE_PTX_STORE(store_release, "st.release." scope ".b" bits, T, reg)
#define RESIDE_PTX_UPDATES(scope, T, bits, reg)                                     \
  RESIDE_PTX_STORE(add_relaxed, "red.add.relaxed." scope ".u" bits, T, reg)         \
  RESIDE_PTX_STORE(add_release, "red.add.release." scope ".u" bits, T, reg)         \
  RESIDE_PTX_UPDATE(fetch_add_relaxed, "atom.add.relaxed." scope ".u" bits, T, reg) \
  RESIDE_PTX_UPDATE(fetch_add_acquire, "atom.add.acquire." scope ".u" bits, T, reg) \
  RESIDE_PTX_UPDATE(fetch_add_acq_rel, "atom.add.acq_rel." scope ".u" bits, T, reg) \
  RESIDE_PTX_UPDATE(exchange_relaxed, "atom.exch.relaxed." scope ".b" bits, T, reg) \
  RESIDE_PTX_UPDATE(exchange_release, "atom.exch.release." scope ".b" bits, T, reg)
#define RESIDE_PTX_COMPARE_EXCHANGE(scope)                                              \
  static RESIDE_DEVICE u32 compare_exchange_acquire(u32* at, u32 expected, u32 value) { \
    u32 old;                                                                            \
    asm volatile("atom.cas.acquire." scope ".b32 %0, [%1], %2, %3;"                     \
                 : "=r"(old)                                                            \
                 : "l"(address(at)), "r"(expected), "r"(value)                          \
                 : "memory");                                                           \
    return old;                                                                         \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// Naming the memory spares an update the test for shared memory, and the wait for its answer.
struct InGlobalMemory {
  static RESIDE_DEVICE usize address(const void* at) { return __cvta_generic_to_global(at); }
};

/// Atomic with respect to the threads of one node. Loads and stores are atomic instructions too,
/// so that compute-sanitizer can tell them from races in shared memory.
struct NodeScope {
  static RESIDE_DEVICE usize address(const void* at) { return reinterpret_cast<usize>(at); }
  RESIDE_PTX_UPDATES("cta", u32, "32", "r")
  RESIDE_PTX_COMPARE_EXCHANGE("cta")
  static RESIDE_DEVICE u32 load_relaxed(u32* at) { return fetch_add_relaxed(at, 0); }
  static RESIDE_DEVICE u32 load_acquire(u32* at) { return fetch_add_acquire(at, 0); }
  static RESIDE_DEVICE void store_relaxed(u32* at, u32 value) { exchange_relaxed(at, value); }
  static RESIDE_DEVICE void store_release(u32* at, u32 value) { exchange_release(at, value); }
  RESIDE_PTX_UPDATE(fetch_or_begin_acquire, "atom.or.acquire.cta.b32", u32, "r")
  static RESIDE_DEVICE void finish_acquire(bool /*needed*/ = true) {}
};

/// Atomic with respect to all threads of the device.
struct DeviceScope : InGlobalMemory {
  RESIDE_PTX_ACCESSES("gpu.global", u32, "32", "r")
  RESIDE_PTX_ACCESSES("gpu.global", u64, "64", "l")
  RESIDE_PTX_UPDATES("gpu.global", u32, "32", "r")
  RESIDE_PTX_UPDATES("gpu.global", u64, "64", "l")
  RESIDE_PTX_COMPARE_EXCHANGE("gpu.global")

  RESIDE_PTX_UPDATE(fetch_or_begin_acquire, "atom.or." RESIDE_PTX_BEGIN ".gpu.global.b32", u32, "r")
  RESIDE_PTX_UPDATE(fetch_or_begin_acquire, "atom.or." RESIDE_PTX_BEGIN ".gpu.global.b64", u64, "l")
  RESIDE_PTX_FINISH_ACQUIRE("gpu")
  static RESIDE_DEVICE u64 compare_exchange_acq_rel(u64* at, u64 expected, u64 value) {
    u64 old;
    asm volatile("atom.cas.acq_rel.gpu.global.b64 %0, [%1], %2, %3;"
                 : "=l"(old)
                 : "l"(address(at)), "l"(expected), "l"(value)
                 : "memory");
    return old;
  }
};

/// Shared with the host. There are no updates here, as PCIe would not make them atomic.
struct SystemScope : InGlobalMemory {
  RESIDE_PTX_ACCESSES("sys.global", u32, "32", "r")
  RESIDE_PTX_ACCESSES("sys.global", u64, "64", "l")
  RESIDE_PTX_ACCESSES("sys.global", unsigned short, "16", "h")
  RESIDE_PTX_FINISH_ACQUIRE("sys")
  static RESIDE_DEVICE u8 load_relaxed(const u8* at) {
    return *static_cast<const volatile u8*>(at);
  }
  static RESIDE_DEVICE void store_relaxed(u8* at, u8 value) {
    *static_cast<volatile u8*>(at) = value;
  }
};

/// DeviceScope::add_release to the `word` of Count lines, for the price of one fence.
template <u32 Count, class Line>
RESIDE_DEVICE void add_release_to_each(Line* lines, u32 value) {
  asm volatile("fence.acq_rel.gpu;" ::: "memory");
  RESIDE_UNROLL
  for (u32 i = 0; i < Count; ++i) DeviceScope::add_relaxed(&lines[i].word, value);
}

/// Two words of DeviceScope, aligned to 16 bytes, in one access. Each is atomic, but not the pair.
RESIDE_DEVICE void store_pair_relaxed(u64* at, u64 first, u64 second) {
  asm volatile("st.relaxed.gpu.global.v2.b64 [%0], {%1, %2};" ::"l"(DeviceScope::address(at)),
               "l"(first), "l"(second)
               : "memory");
}
RESIDE_DEVICE void load_pair_relaxed(const u64* at, u64& first, u64& second) {
  asm volatile("ld.relaxed.gpu.global.v2.b64 {%0, %1}, [%2];"
               : "=l"(first), "=l"(second)
               : "l"(DeviceScope::address(at))
               : "memory");
}

/// For a word that carries its own data. Publishing it orders no memory, but a write that depends
/// on what was received comes after the reads that the published value depended on.
struct Dataflow {
  static RESIDE_DEVICE void add(u64* at, u64 value) { DeviceScope::add_relaxed(at, value); }
  static RESIDE_DEVICE void store(u64* at, u64 value) { DeviceScope::store_relaxed(at, value); }

  static RESIDE_DEVICE u64 fetch_add(u64* at, u64 value) {
    return DeviceScope::fetch_add_relaxed(at, value);
  }

  static RESIDE_DEVICE void raise(u64* at, u64 least) {
    asm volatile("red.max.relaxed.gpu.global.u64 [%0], %1;" ::"l"(DeviceScope::address(at)),
                 "l"(least)
                 : "memory");
  }

  /// Makes the words that follow publish earlier writes after all. A write to device memory is
  /// complete once it is in L2, also for the host's copies. The fence for writes to host memory
  /// takes twice as long.
  static RESIDE_DEVICE void fence(bool wrote_host) {
    if (wrote_host) {  // NOLINT(bugprone-branch-clone): the instructions differ.
      asm volatile("fence.acq_rel.sys;" ::: "memory");
    } else {
      asm volatile("fence.acq_rel.gpu;" ::: "memory");
    }
  }

  static RESIDE_DEVICE void tell_host(u64* at, u64 value) { SystemScope::store_relaxed(at, value); }

  /// Two words, aligned to 16 bytes, in one write.
  static RESIDE_DEVICE void tell_host(u64* at, u64 first, u64 second) {
    asm volatile("st.relaxed.sys.global.v2.b64 [%0], {%1, %2};" ::"l"(SystemScope::address(at)),
                 "l"(first), "l"(second)
                 : "memory");
  }
};

#undef RESIDE_PTX_BEGIN
#undef RESIDE_PTX_FINISH_ACQUIRE
#undef RESIDE_PTX_LOAD
#undef RESIDE_PTX_STORE
#undef RESIDE_PTX_UPDATE
#undef RESIDE_PTX_ACCESSES
#undef RESIDE_PTX_UPDATES
#undef RESIDE_PTX_COMPARE_EXCHANGE

}  // namespace reside::detail::arch
