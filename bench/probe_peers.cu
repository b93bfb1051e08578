#include <array>
#include <chrono>
#include <cub/device/device_reduce.cuh>
#include <numeric>
#include <utility>

#include "peer_support.cuh"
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

template <class T>
__device__ T warp_sum(T value) {
  for (int distance = 16; distance != 0; distance /= 2)
    value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

/// The result is in thread 0.
__device__ double block_sum(double value) {
  __shared__ double sums[kRows];
  value = warp_sum(value);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = value;
  __syncthreads();
  return threadIdx.x < 32 ? warp_sum(threadIdx.x < kRows ? sums[threadIdx.x] : 0) : 0;
}

template <Kind What, unsigned Depth, bool Streams>
__global__ void __launch_bounds__(What == Kind::stencil ? kColumns : kThreads, 2)
    step_kernel(const Step step) {
  const unsigned block = blockIdx.x;
  const unsigned thread = threadIdx.x;
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  [[maybe_unused]] Quads<Depth> weights;
  if constexpr (Streams) weights.load(step.weights + block * Depth * kThreads, thread);
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
  const unsigned now = step.number % 2;
  if constexpr (What == Kind::band) {
    const unsigned plane = band_words(gridDim.x, Depth);
    unsigned* own = step.state + block * kRows;
    const unsigned sum =
        warp_sum(band_part(weights, reinterpret_cast<const Four*>(own + now * plane), thread % 32));
    if (thread % 32 == 0) own[(1 - now) * plane + thread / 32] = scramble(sum);
  } else if constexpr (What == Kind::stencil) {
    const auto edges = [&](unsigned plane, unsigned owner) {
      return step.mail + (plane * gridDim.x + owner) * 2 * kColumns + thread;
    };
    unsigned top = edges(now, (block == 0 ? gridDim.x : block) - 1)[kColumns];
    unsigned bottom = edges(now, block + 1 == gridDim.x ? 0 : block + 1)[0];
    relax_column<Depth>(step.state + block * Depth * kColumns + thread, top, bottom);
    edges(1 - now, block)[0] = top;
    edges(1 - now, block)[kColumns] = bottom;
  } else {
    double* totals = reinterpret_cast<double*>(step.mail) + step.number;
    Four* share = reinterpret_cast<Four*>(step.state) + block * Depth * kThreads;
    const unsigned total = What == Kind::steered ? step.total : low_word(totals[0]);
    const double sum = block_sum(scale_share(share, thread, weights, total));
    if (thread == 0 && What == Kind::steered) step.mail[block] = low_word(sum);
    if (thread == 0 && What == Kind::scaling) atomicAdd(totals + 1, sum);
  }
}

template <std::size_t... Index>
auto all_kernels(std::index_sequence<Index...> /*loops*/) {
  return std::array{
      &step_kernel<kLoops[Index].kind, kLoops[Index].depth, kLoops[Index].streams>...};
}

auto make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)>(stream, cudaStreamDestroy);
}

template <class Action>
double time_when_idle(Action action) {
  check(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Making and uploading the graph is not timed.
template <class Enqueue>
double time_as_graph(cudaStream_t stream, Enqueue enqueue) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t instance = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  enqueue();
  check(cudaStreamEndCapture(stream, &graph));
  const cudaError_t made = cudaGraphInstantiate(&instance, graph);
  cudaGraphDestroy(graph);
  check(made);
  const std::unique_ptr<CUgraphExec_st, cudaError_t (*)(cudaGraphExec_t)> owner(
      instance, cudaGraphExecDestroy);
  check(cudaGraphUpload(instance, stream));
  return time_when_idle([&] {
    check(cudaGraphLaunch(instance, stream));
    check(cudaStreamSynchronize(stream));
  });
}

}  // namespace

PeerSum reduce_with_cub(const unsigned* words, std::size_t count, unsigned passes) {
  const auto stream = make_stream();
  const auto sum = zeros(1);
  const int items = static_cast<int>(count);
  std::size_t bytes = 0;
  check(cub::DeviceReduce::Sum(nullptr, bytes, words, sum.get(), items));
  const auto room = zeros(bytes / sizeof(unsigned) + 1);
  const double seconds = time_as_graph(stream.get(), [&] {
    for (unsigned pass = 0; pass < passes; ++pass)
      check(cub::DeviceReduce::Sum(room.get(), bytes, words, sum.get(), items, stream.get()));
  });
  PeerSum result{seconds / passes, 0};
  check(cudaMemcpy(&result.sum, sum.get(), sizeof(unsigned), cudaMemcpyDeviceToHost));
  return result;
}

double launch_loop(const LoopRun& run) {
  const Kind kind = kLoops[run.loop].kind;
  const auto kernel = all_kernels(std::make_index_sequence<std::size(kLoops)>()).at(run.loop);
  const auto stream = make_stream();
  cudaLaunchAttribute edge{};
  edge.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  edge.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{run.blocks, kind == Kind::stencil ? kColumns : kThreads,
                                  0,          stream.get(),
                                  &edge,      kind == Kind::steered ? 0U : 1U};
  const auto launch = [&](unsigned* mail, unsigned step, unsigned total) {
    const auto* weights = reinterpret_cast<const Four*>(run.pool + run.offsets[step]);
    check(cudaLaunchKernelEx(&config, kernel, Step{weights, run.state, mail, step, total}));
  };
  if (kind != Kind::steered) {
    const auto mail = zeros(4 * kColumns * run.blocks + 2 * run.offsets.size() + 2);
    return time_as_graph(stream.get(), [&] {
      for (unsigned step = 0; step < run.offsets.size(); ++step) launch(mail.get(), step, 0);
    });
  }
  unsigned* sums = nullptr;
  check(cudaHostAlloc(&sums, run.blocks * sizeof(unsigned), cudaHostAllocMapped));
  const std::unique_ptr<unsigned, cudaError_t (*)(void*)> owner(sums, cudaFreeHost);
  return time_when_idle([&] {
    unsigned total = 0;
    for (unsigned step = 0; step < run.offsets.size(); ++step) {
      launch(sums, step, total);
      check(cudaStreamSynchronize(stream.get()));
      total = std::accumulate(sums, sums + run.blocks, 0U);
    }
  });
}

}  // namespace bench
