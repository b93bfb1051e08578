// Selects the one layer of device code that knows its target.
#pragma once

#ifdef __CUDACC__
#include <reside/device/arch/cuda/atomics.hpp>
#include <reside/device/arch/cuda/threads.hpp>
#elif defined(__HIPCC_RTC__)
#include <reside/device/arch/hip/atomics.hpp>
#include <reside/device/arch/hip/threads.hpp>
#elif defined(__HIP__)
#error "On AMD GPUs, Reside's device headers serve only programs, and no kernel of one's own."
#else
#include <reside/device/arch/cpu/atomics.hpp>
#include <reside/device/arch/cpu/threads.hpp>
#endif

#if defined(__CUDACC__) || defined(__HIPCC_RTC__)
#include <reside/device/arch/no_turns.hpp>
#endif

#ifdef __HIPCC_RTC__
#include <reside/device/arch/hip/lockstep.hpp>
#else
#include <reside/device/arch/no_lockstep.hpp>
#endif

// A program is compiled knowing whether it will be launched as a cluster.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && (!defined(RESIDE_WARPS) || RESIDE_CLUSTER > 1)
#include <reside/device/arch/cuda/cluster.hpp>
#else
#include <reside/device/arch/no_cluster.hpp>
#endif

/// Updates the thread's ThreadNotes in a build for `reside check`.
#ifdef RESIDE_CHECK
#define RESIDE_NOTE(...) static_cast<void>(reside_services.current()->notes.__VA_ARGS__)
#else
#define RESIDE_NOTE(...) static_cast<void>(0)
#endif

namespace reside::detail {

/// `atomic<Op, Order, Scope>(at, value)` is every atomic access to an integer, and returns what the
/// place held. kCompareExchange takes the expected value and then the new one.
/// - Scope::node reaches shared and device memory, and the wider scopes only device memory.
/// - With Scope::system, PCIe does not make an update atomic with the host's. Relaxed loads and
///   stores may also have 1 or 2 bytes.
/// - `arch::load_pair` and `arch::store_pair` move two relaxed words, aligned to 16 bytes, in one
///   access. Each is atomic, but not the pair. `arch::load_quad` is the same for four words of 4
///   bytes.
using arch::atomic;

/// `fence<kAcquire, Scope>(needed)` completes the kBeginAcquire accesses before it.
/// `fence<kAcqRel, Scope>()` makes the kDataflow writes after it publish what came before.
/// `arch::sequential_fence()` also keeps earlier writes ahead of later reads, for the host too.
using arch::fence;

/// Before a node tells the host that a task has ended. Host memory takes twice as long.
RESIDE_DEVICE void publish_writes(bool wrote_host) {
  if (wrote_host || !arch::kHostCopiesSeeDeviceScope) {
    fence<kAcqRel, Scope::system>();
  } else {
    fence<kAcqRel, Scope::device>();
  }
}

#ifdef RESIDE_FTZ
constexpr bool kFlushes = true;
#else
constexpr bool kFlushes = false;
#endif

template <class To, class From>
RESIDE_DEVICE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  arch::copy_bytes(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof(To));
  return to;
}

/// A program is compiled for its number of warps, so the collectives lose their branches.
RESIDE_DEVICE u32 warps_per_node() {
#ifdef RESIDE_WARPS
  return RESIDE_WARPS;
#else
  return arch::thread_count() / kLanes;
#endif
}

/// A pointer to node_local memory that stays in a register. Callers of the constructor: a whole
/// warp.
template <class T>
class Pinned {
 public:
  RESIDE_DEVICE explicit Pinned(T& local) : address_(arch::pinned(arch::local_address(&local))) {}

  RESIDE_DEVICE T& operator*() const {
    return *static_cast<T*>(__builtin_assume_aligned(arch::local_pointer(address_), alignof(T)));
  }
  RESIDE_DEVICE T* operator->() const { return &**this; }

 private:
  arch::LocalAddress address_;
};

}  // namespace reside::detail
