// Stands in for arch/cuda/cluster.hpp where the grid is never a cluster, so that none of it runs.
#pragma once

#include <reside/detail/abi/base.hpp>

#define RESIDE_CLUSTER_SHAPE

namespace reside::detail::arch {

RESIDE_DEVICE bool grid_is_cluster() { return false; }
RESIDE_DEVICE void sync_cluster() {}

struct ClusterBarrier {
  RESIDE_DEVICE void init(u32 /*arrivals*/) {}
  RESIDE_DEVICE void arrive_release_at(u32 /*node*/) {}
  RESIDE_DEVICE bool ended_in_cluster(u32 /*parity*/) { return false; }
};

constexpr bool kClusterMail = false;

struct ClusterMail {
  RESIDE_DEVICE void open() {}
  RESIDE_DEVICE void send(i64 /*word*/, u32 /*lane*/) {}
  RESIDE_DEVICE bool complete(u32 /*parity*/) { return false; }
  RESIDE_DEVICE i64 total(u32 /*lane*/) const { return 0; }
};

}  // namespace reside::detail::arch
