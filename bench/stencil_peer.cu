// Heat diffusion as a kernel for each step.
#include "graph_support.cuh"

namespace bench {
namespace {

constexpr unsigned kMargin = 32;  // Of zeros on either side of a row, which keeps rows aligned.

/// A thread takes four columns of Rows rows.
template <int Rows>
__global__ void diffuse(const float* from, float* to, int pitch, bool early) {
  if (early) let_next_start();
  const std::size_t at = std::size_t{blockIdx.y * blockDim.y + threadIdx.y} * Rows * pitch +
                         (blockIdx.x * 128 + threadIdx.x * 4);
  from += at;
  await_previous();
  if (!early) let_next_start();
  float4 cells[Rows + 2];
  float beside[Rows];
  const bool first = threadIdx.x == 0;
  const bool last = threadIdx.x == 31;
#pragma unroll
  for (std::ptrdiff_t y = -1; y <= Rows; ++y)
    cells[y + 1] = *reinterpret_cast<const float4*>(from + y * pitch);
#pragma unroll
  for (std::ptrdiff_t y = 0; y < Rows; ++y)
    beside[y] = first || last ? from[y * pitch + (first ? -1 : 4)] : 0;
#pragma unroll
  for (std::ptrdiff_t y = 0; y < Rows; ++y) {
    const float4 north = cells[y];
    const float4 own = cells[y + 1];
    const float4 south = cells[y + 2];
    const float west = __shfl_up_sync(~0U, own.w, 1);
    const float east = __shfl_down_sync(~0U, own.x, 1);
    *reinterpret_cast<float4*>(to + at + y * pitch) = {
        0.25F * ((north.x + south.x) + ((first ? beside[y] : west) + own.y)),
        0.25F * ((north.y + south.y) + (own.x + own.z)),
        0.25F * ((north.z + south.z) + (own.y + own.w)),
        0.25F * ((north.w + south.w) + (own.z + (last ? beside[y] : east)))};
  }
}

}  // namespace

GraphRun<float> stencil_graph(const std::vector<float>& cells, unsigned side, unsigned steps) {
  const unsigned pitch = side + 2 * kMargin;
  const std::size_t copy = std::size_t{pitch} * (side + 2);
  const DeviceArray<float> copies(2 * copy);
  const auto plate = [&](unsigned step) {
    return copies.get() + step % 2 * copy + pitch + kMargin;
  };
  const std::size_t row_bytes = side * sizeof(float);
  const auto reset = [&] {
    check(cudaMemcpy2D(plate(0), pitch * sizeof(float), cells.data(), row_bytes, row_bytes, side,
                       cudaMemcpyHostToDevice));
  };
  const auto result = [&] {
    std::vector<float> last(cells.size());
    check(cudaMemcpy2D(last.data(), row_bytes, plate(steps), pitch * sizeof(float), row_bytes, side,
                       cudaMemcpyDeviceToHost));
    return last;
  };
  GraphRun<float> best;
  unsigned rows = 1;
  for (const auto kernel : {diffuse<1>, diffuse<2>, diffuse<4>, diffuse<8>}) {
    for (const unsigned warps : {4, 8, 16}) {
      for (const bool early : {false, true}) {
        const auto enqueue = [&] {
          for (unsigned step = 0; step < steps; ++step)
            launch_overlapped(kernel, {side / 128, side / (rows * warps)}, {32, warps}, plate(step),
                              plate(step + 1), static_cast<int>(pitch), early);
        };
        try_graph(best, reset, enqueue, result);
      }
    }
    rows *= 2;
  }
  return best;
}

}  // namespace bench
