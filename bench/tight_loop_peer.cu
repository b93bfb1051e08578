#include "graph_peers.hpp"
#include "graph_support.cuh"

#define BENCH_LOOP_DEVICE __device__ __forceinline__
#include "program/tight_loop.hpp"

namespace bench {
namespace {

__global__ __launch_bounds__(kTightLoopThreads, 1) void tight_loop_kernel(const float* points,
                                                                          unsigned limit,
                                                                          unsigned* steps) {
  const std::size_t i = blockIdx.x * kTightLoopThreads + threadIdx.x;
  steps[i] = steps_in_disc(points[2 * i], points[2 * i + 1], limit);
}

}  // namespace

GraphRun<unsigned> tight_loop_graph(const std::vector<float>& points, unsigned limit) {
  const DeviceArray<float> on_device(points);
  const unsigned threads = points.size() / 2;
  const DeviceArray<unsigned> steps(threads);
  GraphRun<unsigned> run;
  try_graph(
      run, [&] { steps.clear(); },
      [&] {
        launch_overlapped(tight_loop_kernel, threads / kTightLoopThreads, kTightLoopThreads,
                          on_device.get(), limit, steps.get());
      },
      [&] { return steps.download(); });
  return run;
}

}  // namespace bench
