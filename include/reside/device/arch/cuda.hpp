// NVIDIA GPUs from compute capability 7.0. All inline PTX is here.
#pragma once

#include <reside/device/base.hpp>

#define RESIDE_KERNEL(threads, nodes_per_multiprocessor) \
  extern "C" __global__ __launch_bounds__(threads, nodes_per_multiprocessor)
#define RESIDE_EXPORTED extern "C" __device__

namespace reside::detail::arch {

/// A float32 addition gives the NaN 0x7fffffff, whatever its inputs.
constexpr bool kFloatAddHasOneNan = true;

RESIDE_DEVICE u32 thread_count() { return blockDim.x * blockDim.y * blockDim.z; }
RESIDE_DEVICE u32 node_count() { return gridDim.x * gridDim.y * gridDim.z; }

RESIDE_DEVICE u32 thread_index() {
#ifdef RESIDE_WARPS
  __builtin_assume(threadIdx.x < RESIDE_WARPS * kLanes);
  return threadIdx.x;
#else
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
#endif
}

RESIDE_DEVICE u32 node_index() {
#ifdef RESIDE_WARPS
  return blockIdx.x;
#else
  return blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
#endif
}

/// The node's own T, uninitialised at launch.
template <class T, u32 Kind>
RESIDE_DEVICE T& node_local() {
  __shared__ T local;
  return local;
}

RESIDE_DEVICE u8* shared_memory() {
  extern __shared__ __align__(128) u8 reside_shared_memory[];
  return reside_shared_memory;
}

/// Hides how a value was computed, so that it stays in a register and is not computed again.
RESIDE_DEVICE u32 pinned(u32 value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// Tells the compiler that a pointer is to device memory, which gives it faster loads.
template <class T>
RESIDE_DEVICE T* in_device_memory(T* pointer) {
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

RESIDE_DEVICE void copy_bytes(void* to, const void* from, usize bytes) { memcpy(to, from, bytes); }
RESIDE_DEVICE u32 leading_zeros(u32 bits) { return __clz(static_cast<int>(bits)); }

/// Every shuffle is the indexed kind: lanes that stray into different collectives then still meet,
/// where unlike shuffles could wait for each other for ever.
template <class T>
RESIDE_DEVICE T shuffle(T value, u32 lane) {
  u32 words[sizeof(T) / 4];
  copy_bytes(words, &value, sizeof(T));
  RESIDE_UNROLL
  for (u32& word : words) word = __shfl_sync(~0U, word, static_cast<int>(lane));
  copy_bytes(&value, words, sizeof(T));
  return value;
}

RESIDE_DEVICE u32 ballot(bool vote) { return __ballot_sync(~0U, vote); }
RESIDE_DEVICE void sync_warp() { __syncwarp(); }

/// True if all 32 lanes are known to be at this instruction. They all get the same answer.
RESIDE_DEVICE bool warp_is_whole() { return __activemask() == ~0U; }

/// Threads may arrive from different instructions. One that has exited counts as arrived.
RESIDE_DEVICE void sync_node() { asm volatile("barrier.sync 0;" ::: "memory"); }

[[noreturn]] RESIDE_DEVICE void exit_thread() {
  asm volatile("exit;" ::: "memory");
  __builtin_unreachable();
}

RESIDE_DEVICE u64 now_ns() {
  u64 now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

/// A cheap clock that wraps, with a tick of roughly a nanosecond. It only paces; deadlines use
/// now_ns.
RESIDE_DEVICE u32 ticks() {
  u32 now = 0;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(now));
  return now;
}

/// Called between two polls.
RESIDE_DEVICE void pause() {}
RESIDE_DEVICE void sleep_ns(u32 nanoseconds) { __nanosleep(nanoseconds); }

/// Finer than sleep_ns, but keeps the warp busy.
RESIDE_DEVICE void delay_until(u32 tick) {
  while (static_cast<i32>(ticks() - tick) < 0) {
  }
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and pieces of instructions.
#define RESIDE_PTX_LOAD(name, op, T, reg)                              \
  static RESIDE_DEVICE T name(const T* at) {                           \
    T old;                                                             \
    asm volatile(op " %0, [%1];" : "=" reg(old) : "l"(at) : "memory"); \
    return old;                                                        \
  }
#define RESIDE_PTX_STORE(name, op, T, reg)                          \
  static RESIDE_DEVICE void name(T* at, T value) {                  \
    asm volatile(op " [%0], %1;" ::"l"(at), reg(value) : "memory"); \
  }
#define RESIDE_PTX_UPDATE(name, op, T, reg)                                            \
  static RESIDE_DEVICE T name(T* at, T value) {                                        \
    T old;                                                                             \
    asm volatile(op " %0, [%1], %2;" : "=" reg(old) : "l"(at), reg(value) : "memory"); \
    return old;                                                                        \
  }
#define RESIDE_PTX_ACCESSES(scope, T, bits, reg)                         \
  RESIDE_PTX_LOAD(load_relaxed, "ld.relaxed." scope ".b" bits, T, reg)   \
  RESIDE_PTX_LOAD(load_acquire, "ld.acquire." scope ".b" bits, T, reg)   \
  RESIDE_PTX_STORE(store_relaxed, "st.relaxed." scope ".b" bits, T, reg) \
  RESIDE_PTX_STORE(store_release, "st.release." scope ".b" bits, T, reg)
#define RESIDE_PTX_UPDATES(scope, T, bits, reg)                                     \
  RESIDE_PTX_STORE(add_relaxed, "red.add.relaxed." scope ".u" bits, T, reg)         \
  RESIDE_PTX_STORE(add_release, "red.add.release." scope ".u" bits, T, reg)         \
  RESIDE_PTX_UPDATE(fetch_add_relaxed, "atom.add.relaxed." scope ".u" bits, T, reg) \
  RESIDE_PTX_UPDATE(fetch_add_acquire, "atom.add.acquire." scope ".u" bits, T, reg) \
  RESIDE_PTX_UPDATE(fetch_add_acq_rel, "atom.add.acq_rel." scope ".u" bits, T, reg) \
  RESIDE_PTX_UPDATE(exchange_relaxed, "atom.exch.relaxed." scope ".b" bits, T, reg) \
  RESIDE_PTX_UPDATE(exchange_release, "atom.exch.release." scope ".b" bits, T, reg)
// NOLINTEND(bugprone-macro-parentheses)

/// Atomic with respect to the threads of one node. Loads and stores are atomic instructions too,
/// so that compute-sanitizer can tell them from races in shared memory.
struct NodeScope {
  RESIDE_PTX_UPDATES("cta", u32, "32", "r")
  static RESIDE_DEVICE u32 load_relaxed(u32* at) { return fetch_add_relaxed(at, 0); }
  static RESIDE_DEVICE u32 load_acquire(u32* at) { return fetch_add_acquire(at, 0); }
  static RESIDE_DEVICE void store_relaxed(u32* at, u32 value) { exchange_relaxed(at, value); }
  static RESIDE_DEVICE void store_release(u32* at, u32 value) { exchange_release(at, value); }
};

/// Atomic with respect to all threads of the device.
struct DeviceScope {
  RESIDE_PTX_ACCESSES("gpu", u32, "32", "r")
  RESIDE_PTX_ACCESSES("gpu", u64, "64", "l")
  RESIDE_PTX_UPDATES("gpu", u32, "32", "r")
  RESIDE_PTX_UPDATES("gpu", u64, "64", "l")
};

/// Shared with the host. There are no updates here, as PCIe would not make them atomic.
struct SystemScope {
  RESIDE_PTX_ACCESSES("sys", u32, "32", "r")
  RESIDE_PTX_ACCESSES("sys", u64, "64", "l")
  RESIDE_PTX_ACCESSES("sys", unsigned short, "16", "h")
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

/// For a word that carries its own data. Publishing it orders no memory, but a write that depends
/// on what was received comes after the reads that the published value depended on.
struct Dataflow {
  static RESIDE_DEVICE void add(u64* at, u64 value) { DeviceScope::add_relaxed(at, value); }
  static RESIDE_DEVICE void store(u64* at, u64 value) { DeviceScope::store_relaxed(at, value); }
  static RESIDE_DEVICE u64 load(const u64* at) { return DeviceScope::load_relaxed(at); }
};

#undef RESIDE_PTX_LOAD
#undef RESIDE_PTX_STORE
#undef RESIDE_PTX_UPDATE
#undef RESIDE_PTX_ACCESSES
#undef RESIDE_PTX_UPDATES

}  // namespace reside::detail::arch
