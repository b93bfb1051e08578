// Thread-block clusters, from compute capability 9.0.
#pragma once

#include <reside/device/arch/cuda/signal.hpp>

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

/// The same place in another node's shared memory.
RESIDE_DEVICE u32 at_node(u32 address, u32 node) {
  u32 remote = 0;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(address), "r"(node));
  return remote;
}

/// A Signal at which other nodes can arrive.
struct ClusterBarrier : Signal {
  RESIDE_DEVICE void arrive_release_at(u32 node) {
    asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(
                     at_node(address(), node))
                 : "memory");
  }
};

/// Only a program knows when it is compiled that its grid is a cluster, and of what size.
#ifdef RESIDE_CLUSTER
constexpr bool kClusterMail = true;
constexpr u32 kMailNodes = RESIDE_CLUSTER;
#else
constexpr bool kClusterMail = false;
constexpr u32 kMailNodes = 1;
#endif

/// A word from each lane of one warp of every node, written straight into shared memory.
class ClusterMail : Signal {
 public:
  /// Callers: one thread, before a sync_cluster.
  RESIDE_DEVICE void open() {
    init(1);
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }

  /// Callers: the whole warp, once every node has read the last total.
  RESIDE_DEVICE void send(i64 word, u32 lane) {
    const u32 place = local_address(&words_[node_index()][lane]);
    RESIDE_UNROLL
    for (u32 node = 0; node < kMailNodes; ++node) {
      asm volatile(
          "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];" ::"r"(
              at_node(place, node)),
          "l"(word), "r"(at_node(address(), node))
          : "memory");
    }
    if (lane == 0) {
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()),
                   "n"(static_cast<u32>(sizeof(words_)))
                   : "memory");
    }
  }

  RESIDE_DEVICE bool complete(u32 parity) { return ended_in_cluster(parity); }

  RESIDE_DEVICE i64 total(u32 lane) const {
    i64 sum = 0;
    RESIDE_UNROLL
    for (const auto& words : words_) sum += words[lane];
    return sum;
  }

 private:
  i64 words_[kMailNodes][kLanes];
};

}  // namespace reside::detail::arch
