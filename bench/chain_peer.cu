// The chain of matrix-vector products as a kernel for each step.
#include <cuda_bf16.h>

#include "graph_support.cuh"

namespace bench {
namespace {

__device__ float dot(uint4 a, uint4 b) {
  const auto pair = [](unsigned left, unsigned right) {
    return __uint_as_float(left << 16) * __uint_as_float(right << 16) +
           __uint_as_float(left & 0xffff0000) * __uint_as_float(right & 0xffff0000);
  };
  return (pair(a.x, b.x) + pair(a.y, b.y)) + (pair(a.z, b.z) + pair(a.w, b.w));
}

/// A warp takes a row, which it loads before it waits for the previous step. If Staged, a block
/// reads x once, through shared memory.
template <unsigned Size, bool Staged>
__global__ void multiply(const uint4* weights, const __nv_bfloat16* from, __nv_bfloat16* to,
                         float* residual) {
  constexpr unsigned kChunks = Size / 8;
  constexpr unsigned kEach = (kChunks + 31) / 32;
  let_next_start();
  const unsigned wanted = blockIdx.x * blockDim.y + threadIdx.y;
  const unsigned row = min(wanted, Size - 1);
  uint4 own[kEach];
#pragma unroll
  for (unsigned k = 0; k < kEach; ++k) {
    const unsigned chunk = 32 * k + threadIdx.x;
    own[k] = chunk < kChunks ? __ldcs(weights + (row * kChunks + chunk)) : uint4{};
  }
  await_previous();
  const float before = residual[row];
  const auto* x = reinterpret_cast<const uint4*>(from);
  if constexpr (Staged) {
    __shared__ uint4 staged[kChunks];
    for (unsigned i = 32 * threadIdx.y + threadIdx.x; i < kChunks; i += 32 * blockDim.y)
      staged[i] = x[i];
    __syncthreads();
    x = staged;
  }
  float sum = 0;
  float squares = 0;
#pragma unroll
  for (unsigned k = 0; k < kEach; ++k) {
    const unsigned chunk = 32 * k + threadIdx.x;
    const uint4 input = chunk < kChunks ? x[chunk] : uint4{};
    sum += dot(own[k], input);
    squares += dot(input, input);
  }
  const float next = before + lanes_sum(sum) * rsqrtf(lanes_sum(squares) * (1.F / Size) + 1e-6F);
  if (threadIdx.x != 0 || wanted >= Size) return;
  to[row] = __float2bfloat16(next);
  residual[row] = next;
}

/// A block takes Rows rows, and its threads split the columns, so x is read and squared once.
template <unsigned Size, unsigned Rows>
__global__ void multiply_split(const uint4* weights, const __nv_bfloat16* from, __nv_bfloat16* to,
                               float* residual) {
  constexpr unsigned kChunks = Size / 8;
  constexpr unsigned kWarps = (kChunks + 31) / 32;
  let_next_start();
  const unsigned chunk = 32 * threadIdx.y + threadIdx.x;
  uint4 own[Rows];
#pragma unroll
  for (unsigned k = 0; k < Rows; ++k)
    own[k] =
        chunk < kChunks ? __ldcs(weights + ((blockIdx.x * Rows + k) * kChunks + chunk)) : uint4{};
  const unsigned row = blockIdx.x * Rows + chunk;
  await_previous();
  const uint4 input = chunk < kChunks ? reinterpret_cast<const uint4*>(from)[chunk] : uint4{};
  const float before = chunk < Rows ? residual[row] : 0;
  __shared__ float sums[kWarps][Rows + 1];
  float mine = 0;
#pragma unroll
  for (unsigned k = 0; k <= Rows; ++k) {
    const float sum = lanes_sum(dot(k < Rows ? own[k % Rows] : input, input));
    mine = threadIdx.x == k ? sum : mine;
  }
  if (threadIdx.x <= Rows) sums[threadIdx.y][threadIdx.x] = mine;
  __syncthreads();
  if (chunk >= Rows) return;
  float sum = 0;
  float squares = 0;
#pragma unroll
  for (const auto& warp : sums) {
    sum += warp[chunk];
    squares += warp[Rows];
  }
  const float next = before + sum * rsqrtf(squares * (1.F / Size) + 1e-6F);
  to[row] = __float2bfloat16(next);
  residual[row] = next;
}

template <unsigned Size>
GraphRun<float> fastest(const void* weights, unsigned layers, const std::vector<float>& x,
                        unsigned steps) {
  constexpr std::size_t kLayerChunks = std::size_t{Size} * Size / 8;
  const DeviceArray<uint4> matrices(layers * kLayerChunks);
  matrices.upload(weights);
  const DeviceArray<float> residual(Size);
  std::vector<__nv_bfloat16> rounded(x.begin(), x.end());
  rounded.resize(std::size_t{2} * Size);
  const DeviceArray<__nv_bfloat16> inputs(rounded);
  const auto input = [&](std::size_t step) { return inputs.get() + step % 2 * Size; };
  GraphRun<float> best;
  const auto attempt = [&](auto kernel, unsigned rows, unsigned warps) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel));
    if (static_cast<int>(32 * warps) > attributes.maxThreadsPerBlock) return;
    const auto reset = [&] {
      residual.upload(x.data());
      inputs.upload(rounded.data());
    };
    const auto enqueue = [&] {
      for (unsigned step = 0; step < steps; ++step)
        launch_overlapped(kernel, (Size + rows - 1) / rows, {32, warps},
                          matrices.get() + step % layers * kLayerChunks, input(step),
                          input(step + 1), residual.get());
    };
    try_graph(best, reset, enqueue, [&] { return residual.download(); });
  };
  for (const unsigned rows : {2, 4, 5, 8, 10, 12, 16, 20}) {
    attempt(multiply<Size, false>, rows, rows);
    attempt(multiply<Size, true>, rows, rows);
  }
  constexpr unsigned kWarps = (Size / 8 + 31) / 32;
  attempt(multiply_split<Size, 4>, 4, kWarps);
  attempt(multiply_split<Size, 8>, 8, kWarps);
  if constexpr (Size % 10 == 0) attempt(multiply_split<Size, 10>, 10, kWarps);
  return best;
}

}  // namespace

GraphRun<float> chain_graph(const void* weights, unsigned layers, const std::vector<float>& x,
                            unsigned steps) {
  switch (x.size()) {
    case 512: return fastest<512>(weights, layers, x, steps);
    case 1056: return fastest<1056>(weights, layers, x, steps);
    case 2560: return fastest<2560>(weights, layers, x, steps);
    case 4096: return fastest<4096>(weights, layers, x, steps);
    case 8192: return fastest<8192>(weights, layers, x, steps);
    default: throw reside::Error("the peer has no kernel for this size");
  }
}

}  // namespace bench
