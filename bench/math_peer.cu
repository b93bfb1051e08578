#include "graph_support.cuh"
#include "math_peer.hpp"

#define BENCH_MATH_DEVICE __device__ __forceinline__
#include "program/math_work.hpp"

namespace bench {
namespace {

template <class T>
__global__ __launch_bounds__(kMathThreads, 1) void math_kernel(unsigned function, unsigned steps,
                                                               const T* x, const T* y, T* sums) {
  const unsigned thread = blockIdx.x * kMathThreads + threadIdx.x;
  const unsigned first = thread * kMathCallsInStep;
  sums[thread] = sum_function(function, x + first, y + first, steps);
}

}  // namespace

template <class T>
GraphRun<T> cuda_math(unsigned function, unsigned steps, const std::vector<T>& x,
                      const std::vector<T>& y) {
  const DeviceArray<T> xs(x);
  const DeviceArray<T> ys(y);
  const unsigned threads = x.size() / kMathCallsInStep;
  const DeviceArray<T> sums(threads);
  GraphRun<T> run;
  try_graph(
      run, [&] { sums.clear(); },
      [&] {
        launch_overlapped(math_kernel<T>, threads / kMathThreads, kMathThreads, function, steps,
                          xs.get(), ys.get(), sums.get());
      },
      [&] { return sums.download(); });
  return run;
}

template GraphRun<float> cuda_math(unsigned, unsigned, const std::vector<float>&,
                                   const std::vector<float>&);
template GraphRun<double> cuda_math(unsigned, unsigned, const std::vector<double>&,
                                    const std::vector<double>&);

}  // namespace bench
