#include <cooperative_groups.h>

#include <chrono>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/semaphore>

#include "peer_support.cuh"
#include "peers.hpp"
#include "program/workloads.hpp"

namespace bench {
namespace {

constexpr unsigned kBlock = 256;  ///< Of the rows whose peers need it at compile time.
constexpr unsigned kLineWords = 64;

__device__ Thread placed(Thread self) {
  self.index = blockIdx.x * blockDim.x + threadIdx.x;
  return self;
}

__device__ void grid_sync() { cooperative_groups::this_grid().sync(); }

__global__ void grid_sync_kernel(Thread self) {
  exchange_loop(placed(self), [] { grid_sync(); });
}

/// The atomic tree barrier of Stuart and Owens, as HeteroSync has it. With one block on each
/// multiprocessor its local level has nothing to do, which leaves the global one: blocks count
/// themselves in, and try with exponential backoff to swap the full count for zero. It takes two
/// such counters, so that a fast block can't re-enter the one that a slow block still watches.
__global__ void tree_barrier_kernel(Thread self) {
  unsigned* counters = self.work + 2 * self.count;
  exchange_loop(placed(self), [&] {
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      for (unsigned* counter : {counters, counters + kLineWords}) {
        atomicAdd(counter, 1);
        for (unsigned nap = 2; atomicCAS(counter, gridDim.x, 0) != 0; nap = min(2 * nap, 1024U))
          __nanosleep(nap);
      }
      __threadfence();
    }
    __syncthreads();
  });
}

__global__ __launch_bounds__(kBlock) void cub_reduce_kernel(Thread self) {
  using Reduce = cub::BlockReduce<float, kBlock>;
  __shared__ Reduce::TempStorage storage;
  __shared__ float total;
  sum_loop<float>(placed(self), [&](float value, unsigned /*step*/) {
    const float sum = Reduce(storage).Sum(value);
    if (threadIdx.x == 0) total = sum;
    __syncthreads();
    return total;
  });
}

/// Two sets of storage save the barrier that reusing one would need.
__global__ __launch_bounds__(kBlock) void cub_scan_kernel(Thread self) {
  using Scan = cub::BlockScan<float, kBlock, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage[2];
  scan_loop(placed(self), [&](float value, unsigned step) {
    Scan(storage[step % 2]).InclusiveSum(value, value);
    return value;
  });
}

/// Three totals take turns, so that one can be cleared while another is read.
template <class T>
__device__ T atomic_sum(T value, unsigned step, unsigned* totals) {
  using Reduce = cub::BlockReduce<T, kBlock>;
  __shared__ typename Reduce::TempStorage storage;
  const auto total = [&](unsigned of) {
    return reinterpret_cast<T*>(totals + of % 3 * kLineWords);
  };
  const T sum = Reduce(storage).Sum(value);
  if (threadIdx.x == 0) {
    atomicAdd(total(step), sum);
    if (blockIdx.x == 0) *total(step + 1) = 0;
  }
  grid_sync();
  return *total(step);
}

template <class T>
__global__ __launch_bounds__(kBlock) void atomic_sum_kernel(Thread self) {
  sum_loop<T>(placed(self),
              [&](T value, unsigned step) { return atomic_sum(value, step, self.work); });
}

__global__ __launch_bounds__(kBlock) void publishing_sum_kernel(Thread self) {
  unsigned* totals = self.work + 2 * self.count;
  publishing_sum_loop(placed(self),
                      [&](float value, unsigned step) { return atomic_sum(value, step, totals); });
}

__global__ void neighbours_kernel(Thread self) {
  self = placed(self);
  const unsigned left = (self.index + self.count - blockDim.x) % self.count;
  const unsigned right = (self.index + blockDim.x) % self.count;
  neighbour_loop(self, [&](float value, unsigned step) {
    float* values = reinterpret_cast<float*>(self.work) + step % 2 * self.count;
    values[self.index] = value;
    grid_sync();
    return values[left] + values[right];
  });
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> semaphore(1);

template <unsigned Gap>
__global__ void semaphore_kernel(Thread self) {
  if (threadIdx.x != 0) return;
  mutex_loop<Gap>(placed(self), [](auto section) {
    semaphore.acquire();
    section();
    semaphore.release();
  });
}

void (*kernel_of(Peer peer))(Thread) {
  switch (peer) {
    case Peer::grid_sync: return grid_sync_kernel;
    case Peer::tree_barrier: return tree_barrier_kernel;
    case Peer::cub_reduce: return cub_reduce_kernel;
    case Peer::cub_scan: return cub_scan_kernel;
    case Peer::atomic_sum_f32: return atomic_sum_kernel<float>;
    case Peer::atomic_sum_f64: return atomic_sum_kernel<double>;
    case Peer::atomic_sum_ordered: return publishing_sum_kernel;
    case Peer::grid_sync_neighbours: return neighbours_kernel;
    case Peer::binary_semaphore_with_gaps: return semaphore_kernel<kLockGap>;
    case Peer::binary_semaphore: break;
  }
  return semaphore_kernel<0>;
}

}  // namespace

Run run_peer(Peer peer, const Problem& problem) {
  const Shape shape = problem.shape;
  const auto input = zeros(problem.input.size());
  const auto output = zeros(shape.threads());
  const auto work = zeros(problem.input.size() + 3 * kLineWords);
  check(cudaMemcpy(input.get(), problem.input.data(), problem.input.size() * sizeof(unsigned),
                   cudaMemcpyHostToDevice));
  Thread self{0, shape.threads(), input.get(), output.get(), work.get(), shape.steps};
  void* argument = &self;
  check(cudaDeviceSynchronize());

  const auto start = std::chrono::steady_clock::now();
  check(cudaLaunchCooperativeKernel(kernel_of(peer), shape.nodes, shape.node_threads, &argument));
  check(cudaDeviceSynchronize());
  Run run{std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
          std::vector<std::uint32_t>(shape.threads())};
  check(cudaMemcpy(run.output.data(), output.get(), run.output.size() * sizeof(unsigned),
                   cudaMemcpyDeviceToHost));
  return run;
}

}  // namespace bench
