// A plain CUDA file with Reside's barrier in place of cooperative groups'. Only headers are needed:
//   nvcc -std=c++17 -arch=native -I include examples/own_kernel/main.cu
#include <cstdio>
#include <reside/kernel.cuh>  // was: <cooperative_groups.h>

constexpr unsigned kBlocks = 16;
constexpr unsigned kThreads = 128;
constexpr unsigned kCells = kBlocks * kThreads;

__device__ unsigned cells[2][kCells];

__global__ void rotate(reside::GridHandle handle, unsigned steps) {  // was: rotate(unsigned steps)
  reside::KernelGrid grid(handle);  // was: auto grid = cooperative_groups::this_grid();
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  cells[0][i] = i;
  for (unsigned step = 0; step < steps; ++step) {
    grid.sync();
    cells[(step + 1) % 2][i] = cells[step % 2][(i + kThreads + 1) % kCells];
  }
}

int main() try {
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) != cudaSuccess) {
    std::puts("skipped: there is no GPU");
    return 77;
  }
  reside::Launcher launcher;
  launcher.launch(rotate, {kBlocks, kThreads}, 1000);  // was: cudaLaunchCooperativeKernel(...)
  launcher.wait();                                     // throws if a barrier missed its deadline

  unsigned first = 0;
  cudaMemcpyFromSymbol(&first, cells, sizeof(first));
  std::printf("cell 0 holds %u\n", first);
  return first == 1000 * (kThreads + 1) % kCells ? 0 : 1;
} catch (const reside::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
