// Copies to shared memory: the best kind that the target has, or else loads and stores.
// ring.hpp states what a copier does.
#pragma once

#include <reside/device/arch/arch.hpp>

namespace reside::detail::arch {

class PlainCopier {
 public:
  static constexpr bool kTakesOneLane = false;

  RESIDE_DEVICE void open() { copies_ = 0; }
  RESIDE_DEVICE void close() {}
  static RESIDE_DEVICE void fence() {}

  RESIDE_DEVICE void start(u8* to, const u8* from, u32 bytes, u32 lane) {
    for (u32 at = 16 * lane; at < bytes; at += 16 * kLanes) {
      copy_bytes(__builtin_assume_aligned(to + at, 16), __builtin_assume_aligned(from + at, 16),
                 16);
    }
    sync_warp();
    if (lane == 0) atomic<kAdd, kRelease, Scope::node>(&copies_, 1U);
  }

  RESIDE_DEVICE bool landed(u32 parity) {
    return atomic<kLoad, kAcquire, Scope::node>(&copies_) % 2 != parity;
  }

 private:
  u32 copies_;
};

}  // namespace reside::detail::arch

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#include <reside/device/arch/cuda/copies.hpp>
#else
namespace reside::detail::arch {
using Copier = PlainCopier;
}
#endif
