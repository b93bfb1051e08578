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

/// The same place in another node's shared memory.
RESIDE_DEVICE u32 at_node(u32 address, u32 node) {
  u32 remote = 0;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(address), "r"(node));
  return remote;
}

/// As Dataflow, for words that a node stores in its shared memory and any node loads.
struct ClusterWords {
  static RESIDE_DEVICE u32 locate(u32 node, u64* own) { return at_node(local_address(own), node); }

  static RESIDE_DEVICE void store(u64* at, u64 value) {
    asm volatile("st.relaxed.cluster.shared::cta.b64 [%0], %1;" ::"r"(local_address(at)), "l"(value)
                 : "memory");
  }
  static RESIDE_DEVICE void store_pair(u64* at, u64 first, u64 second) {
    asm volatile("st.relaxed.cluster.shared::cta.v2.b64 [%0], {%1, %2};" ::"r"(local_address(at)),
                 "l"(first), "l"(second)
                 : "memory");
  }
  static RESIDE_DEVICE u64 load(u32 at) {
    u64 value = 0;
    asm volatile("ld.relaxed.cluster.shared::cluster.b64 %0, [%1];"
                 : "=l"(value)
                 : "r"(at)
                 : "memory");
    return value;
  }
  static RESIDE_DEVICE void load_pair(u32 at, u64& first, u64& second) {
    asm volatile("ld.relaxed.cluster.shared::cluster.v2.b64 {%0, %1}, [%2];"
                 : "=l"(first), "=l"(second)
                 : "r"(at)
                 : "memory");
  }
};

/// A hardware barrier object in a node's shared memory, at which other nodes can arrive.
class ClusterBarrier {
 public:
  RESIDE_DEVICE void init(u32 arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals)
                 : "memory");
  }

  RESIDE_DEVICE void arrive_release_at(u32 node) {
    asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(
                     at_node(address(), node))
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

 protected:
  RESIDE_DEVICE u32 address() { return static_cast<u32>(__cvta_generic_to_shared(&state_)); }

 private:
  u64 state_;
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
class ClusterMail : ClusterBarrier {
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

  RESIDE_DEVICE bool complete(u32 parity) { return test_acquire(parity); }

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
