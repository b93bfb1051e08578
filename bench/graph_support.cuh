// Building and timing graphs whose kernels overlap by programmatic dependent launch.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>

#include "graph_peers.hpp"
#include "peer_support.cuh"

namespace bench {

template <class T>
class DeviceArray {
 public:
  explicit DeviceArray(std::size_t size) : size_(size), words_(zeros((size * sizeof(T) + 3) / 4)) {}
  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) {
    upload(values.data());
  }

  T* get() const { return reinterpret_cast<T*>(words_.get()); }
  void clear() const { check(cudaMemset(get(), 0, size_ * sizeof(T))); }
  void upload(const void* from) const {
    check(cudaMemcpy(get(), from, size_ * sizeof(T), cudaMemcpyHostToDevice));
  }
  std::vector<T> download() const {
    std::vector<T> values(size_);
    check(cudaMemcpy(values.data(), get(), size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  std::size_t size_;
  decltype(zeros(0)) words_;
};

__device__ inline void let_next_start() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

__device__ inline void await_previous() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

template <class T>
__device__ T lanes_sum(T value, unsigned lanes = 32) {
  for (unsigned distance = lanes / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(~0U, value, static_cast<int>(distance));
  return value;
}

template <class... Parameters, class... Arguments>
void launch_overlapped(void (*kernel)(Parameters...), dim3 blocks, dim3 threads,
                       Arguments... arguments) {
  int major = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = major >= 9 ? 1 : 0;
  const cudaLaunchConfig_t config{blocks, threads, 0, cudaStreamPerThread, &overlap, 1};
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

/// Times the graph of what `enqueue` puts on cudaStreamPerThread, with `reset` before each run. If
/// it is the fastest so far, it becomes `best`, with `result()`.
template <class T, class Reset, class Enqueue, class Result>
void try_graph(GraphRun<T>& best, Reset reset, Enqueue enqueue, Result result) {
  using Clock = std::chrono::steady_clock;
  const auto since = [](Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  const Clock::time_point capturing = Clock::now();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal));
  enqueue();
  check(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  check(cudaGraphInstantiate(&ready, graph));
  const double setup = since(capturing);
  std::array<double, 10> times{};
  for (double& time : times) {
    reset();
    check(cudaDeviceSynchronize());
    const Clock::time_point start = Clock::now();
    check(cudaGraphLaunch(ready, cudaStreamPerThread));
    check(cudaStreamSynchronize(cudaStreamPerThread));
    time = since(start);
  }
  check(cudaGraphExecDestroy(ready));
  check(cudaGraphDestroy(graph));
  std::sort(times.begin() + 1, times.end());  // The first is a warm-up.
  if (best.result.empty() || times[5] < best.seconds) best = {times[5], setup, result()};
}

}  // namespace bench
