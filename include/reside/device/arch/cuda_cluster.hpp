// Thread-block clusters, from compute capability 9.0.
#pragma once

#include <reside/device/arch/cuda.hpp>

#define RESIDE_CLUSTER_SHAPE __cluster_dims__(RESIDE_CLUSTER)

namespace reside::detail::arch {

RESIDE_DEVICE bool grid_is_cluster() {
#ifdef RESIDE_CLUSTER
  return true;
#else
  u32 size = 0;
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(size));
  return size > 1 && size == node_count();
#endif
}

/// Waits for every thread of the cluster that has not exited. It has no deadline, so it serves only
/// at the very start and end of a launch.
RESIDE_DEVICE void sync_cluster() {
  asm volatile("barrier.cluster.arrive.release;\nbarrier.cluster.wait.acquire;" ::: "memory");
}

/// A hardware barrier object in a node's shared memory, at which other nodes can arrive.
class ClusterBarrier {
 public:
  RESIDE_DEVICE void init(u32 arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals)
                 : "memory");
  }

  RESIDE_DEVICE void arrive_release_at(u32 node) {
    u32 remote = 0;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(address()), "r"(node));
    asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(remote)
                 : "memory");
  }

  /// Whether the phase of this parity is complete. It blocks for a short time at most.
  RESIDE_DEVICE bool test_acquire(u32 parity) {
    u32 done = 0;
    asm volatile(
        "{ .reg .pred p;\n"
        "mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [%1], %2;\n"
        "selp.u32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(address()), "r"(parity)
        : "memory");
    return done != 0;
  }

 private:
  RESIDE_DEVICE u32 address() { return static_cast<u32>(__cvta_generic_to_shared(&state_)); }

  u64 state_;
};

}  // namespace reside::detail::arch
