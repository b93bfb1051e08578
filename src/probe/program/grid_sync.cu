// The barrier of CUDA's cooperative groups, in the sync section's exchange. It stands apart from
// kernels.cu because it needs the toolkit's headers.
#include <cooperative_groups.h>

#include "exchange.hpp"

using namespace reside::probing;

/// A group's barrier is a counter. If a wait for it runs out, the result is wrong and says so.
extern "C" __global__ void __launch_bounds__(64, 16) grid_sync(const SyncArguments job) {
  const Groups groups{gridDim.x, max(job.groups, 1U)};
  const u32 group = groups.of(blockIdx.x);
  const u32 members = groups.size(group);
  volatile u32* counter = job.counts + group * kLineWords;
  u32 target = 0;
  u32 patience = 1 << 22;
  const auto local_barrier = [&] {
    target += members;
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      atomicAdd(const_cast<u32*>(counter), 1);
      while (patience != 0 && *counter < target) --patience;
      if (patience != 0) patience = 1 << 22;
      __threadfence();
    }
    __syncthreads();
  };
  exchange(
      {threadIdx.x, blockDim.x, blockIdx.x, gridDim.x}, job,
      [] { cooperative_groups::this_grid().sync(); }, local_barrier);
}
