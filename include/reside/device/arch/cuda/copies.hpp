// Asynchronous copies from device memory to shared memory, from compute capability 8.0.
// ring.hpp states what a copier does.
#pragma once

#include <reside/device/arch/cuda/signal.hpp>

namespace reside::detail::arch {

/// Its phase ends when a copy has landed.
template <u32 Arrivals>
struct CopySignal : Signal {
  RESIDE_DEVICE void open() { init(Arrivals); }
  RESIDE_DEVICE bool landed(u32 parity) { return ended(parity); }
};

/// Each lane copies 16 bytes at a time.
struct LaneCopier : CopySignal<kLanes + 1> {
  static constexpr bool kTakesOneLane = false;

  static RESIDE_DEVICE void fence() {}

  RESIDE_DEVICE void start(u8* to, const u8* from, u32 bytes, u32 lane) {
    for (u32 at = 16 * lane; at < bytes; at += 16 * kLanes) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(local_address(to + at)),
                   "l"(__cvta_generic_to_global(from + at))
                   : "memory");
    }
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(address()) : "memory");
    arrive_if(lane == 0);
  }
};

#if __CUDA_ARCH__ >= 900
// On sm_120 a copy to shared::cluster is a call into the driver. The other form came with
// CUDA 12.8.
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
#define RESIDE_PTX_OWN_SHARED "shared::cta"
#else
#define RESIDE_PTX_OWN_SHARED "shared::cluster"
#endif

/// The copy engine takes the whole piece. Its lines are the first that L2 gives up, so that a
/// stream doesn't push out the words through which nodes talk.
struct BulkCopier : CopySignal<1> {
  static constexpr bool kTakesOneLane = true;

  static RESIDE_DEVICE void fence() {
    // The form without a space would also wait for every store to reach L2.
    asm volatile("fence.proxy.async.global; fence.proxy.async.shared::cta;" ::: "memory");
  }

  RESIDE_DEVICE void start(u8* to, const u8* from, u32 bytes, u32 lane) {
    if (lane != 0) return;
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes)
                 : "memory");
    if (bytes == 0) return;
    asm volatile(
        "{ .reg .b64 policy;\n"
        "createpolicy.fractional.L2::evict_first.b64 policy;\n"
        "cp.async.bulk." RESIDE_PTX_OWN_SHARED
        ".global.mbarrier::complete_tx::bytes.L2::cache_hint"
        " [%0], [%1], %2, [%3], policy; }" ::"r"(local_address(to)),
        "l"(__cvta_generic_to_global(from)), "r"(bytes), "r"(address())
        : "memory");
  }
};
using Copier = BulkCopier;
#undef RESIDE_PTX_OWN_SHARED
#else
using Copier = LaneCopier;
#endif

}  // namespace reside::detail::arch
