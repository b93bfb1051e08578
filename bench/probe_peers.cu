#include <array>
#include <chrono>
#include <cub/device/device_reduce.cuh>
#include <numeric>
#include <utility>

#include "graph_support.cuh"
#include "probe_peers.hpp"
#include "program/probe_loops.hpp"

namespace bench {
namespace {

using namespace loops;

struct Step {
  const Four* weights;
  unsigned* state;
  unsigned* mail;  ///< Two steps' edges, a double for each step, or a word for each block.
  unsigned number;
  unsigned total;
};

/// The result is in thread 0.
__device__ double block_sum(double value) {
  __shared__ double sums[kRows];
  value = lanes_sum(value);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = value;
  __syncthreads();
  return threadIdx.x < 32 ? lanes_sum(threadIdx.x < kRows ? sums[threadIdx.x] : 0) : 0;
}

template <Kind What, unsigned Depth, unsigned Weights, unsigned Threads>
__global__ void __launch_bounds__(Threads, 2) step_kernel(const Step step) {
  const unsigned block = blockIdx.x;
  const unsigned thread = threadIdx.x;
  let_next_start();
  Quads<Weights, Threads> weights;
  weights.load(step.weights + block * Weights * Threads, thread);
  await_previous();
  const unsigned now = step.number % 2;
  if constexpr (What == Kind::band) {
    const unsigned plane = band_words(gridDim.x, Depth);
    unsigned* own = step.state + block * kRows;
    const unsigned sum = lanes_sum(
        band_part<Depth>(weights, reinterpret_cast<const Four*>(own + now * plane), thread % 32));
    if (thread % 32 == 0) own[(1 - now) * plane + thread / 32] = scramble(sum);
  } else if constexpr (What == Kind::stencil || What == Kind::cross) {
    const auto edges = [&](unsigned plane, unsigned owner) {
      return step.mail + (plane * gridDim.x + owner) * 2 * kColumns + thread;
    };
    unsigned top = edges(now, (block == 0 ? gridDim.x : block) - 1)[kColumns];
    unsigned bottom = edges(now, block + 1 == gridDim.x ? 0 : block + 1)[0];
    relax_column<What, Depth>(step.state + block * Depth * kColumns, thread, weights, top, bottom,
                              [] {
                                if (What == Kind::cross) __syncthreads();
                              });
    edges(1 - now, block)[0] = top;
    edges(1 - now, block)[kColumns] = bottom;
  } else {
    double* totals = reinterpret_cast<double*>(step.mail) + step.number;
    Four* share = reinterpret_cast<Four*>(step.state) + block * Depth * kThreads;
    const unsigned total = What == Kind::steered ? step.total : low_word(totals[0]);
    const double sum = block_sum(scale_share<Depth>(share, thread, weights, total));
    if (thread == 0 && What == Kind::steered) step.mail[block] = low_word(sum);
    if (thread == 0 && What == Kind::scaling) atomicAdd(totals + 1, sum);
  }
}

template <std::size_t... Index>
auto all_kernels(std::index_sequence<Index...> /*loops*/) {
  return std::array{&step_kernel<kLoops[Index].kind, kLoops[Index].depth, kLoops[Index].weights,
                                 threads_of(kLoops[Index].kind)>...};
}

}  // namespace

GraphRun<unsigned> reduce_with_cub(const unsigned* words, std::size_t count, unsigned passes) {
  const DeviceArray<unsigned> sum(1);
  const int items = static_cast<int>(count);
  std::size_t bytes = 0;
  check(cub::DeviceReduce::Sum(nullptr, bytes, words, sum.get(), items));
  const DeviceArray<char> room(bytes);
  const auto enqueue = [&] {
    for (unsigned pass = 0; pass < passes; ++pass)
      check(
          cub::DeviceReduce::Sum(room.get(), bytes, words, sum.get(), items, cudaStreamPerThread));
  };
  GraphRun<unsigned> timed;
  try_graph(timed, [&] { sum.clear(); }, enqueue, [&] { return sum.download(); });
  return timed;
}

GraphRun<unsigned> launch_loop(const LoopRun& run) {
  const Kind kind = kLoops[run.loop].kind;
  const auto kernel = all_kernels(std::make_index_sequence<std::size(kLoops)>()).at(run.loop);
  const DeviceArray<unsigned> state(run.start);
  const auto step_at = [&](unsigned number, unsigned* mail, unsigned total) {
    const auto* weights = reinterpret_cast<const Four*>(run.pool + run.offsets[number]);
    return Step{weights, state.get(), mail, number, total};
  };
  if (kind != Kind::steered) {
    const DeviceArray<unsigned> mail(4 * kColumns * run.blocks + 2 * run.offsets.size() + 2);
    const auto reset = [&] {
      mail.clear();
      state.upload(run.start.data());
    };
    const auto enqueue = [&] {
      for (unsigned step = 0; step < run.offsets.size(); ++step)
        launch_overlapped(kernel, run.blocks, threads_of(kind), step_at(step, mail.get(), 0));
    };
    GraphRun<unsigned> timed;
    try_graph(timed, reset, enqueue, [&] { return state.download(); });
    return timed;
  }
  unsigned* sums = nullptr;
  check(cudaHostAlloc(&sums, run.blocks * sizeof(unsigned), cudaHostAllocMapped));
  const std::unique_ptr<unsigned, cudaError_t (*)(void*)> owner(sums, cudaFreeHost);
  const cudaLaunchConfig_t config{run.blocks, kThreads, 0, cudaStreamPerThread, nullptr, 0};
  check(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  for (unsigned step = 0, total = 0; step < run.offsets.size(); ++step) {
    check(cudaLaunchKernelEx(&config, kernel, step_at(step, sums, total)));
    check(cudaStreamSynchronize(cudaStreamPerThread));
    total = std::accumulate(sums, sums + run.blocks, 0U);
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  return {taken.count(), 0, state.download()};
}

}  // namespace bench
