// When a grid is launched as one cluster.
#pragma once

namespace reside::detail {

/// CUDA promises clusters of 8, except on a small slice of a GPU.
constexpr unsigned largest_cluster(bool has_clusters, unsigned multiprocessors) {
  return has_clusters && multiprocessors >= 32 ? 8 : 1;
}

}  // namespace reside::detail
