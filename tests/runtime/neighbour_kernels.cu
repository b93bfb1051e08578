#include <reside/device/arch/arch.hpp>

#include "neighbour_kernels.hpp"

namespace {

__global__ void double_kernel(unsigned* words, unsigned count, unsigned nanoseconds) {
  using reside::detail::arch::now_ns;
  for (const auto start = now_ns(); now_ns() - start < nanoseconds;) {
  }
  for (unsigned i = threadIdx.x; i < count; i += blockDim.x) words[i] *= 2;
}

__global__ void new_kernel(unsigned* word) { *word = 9; }

}  // namespace

void double_slowly(cudaStream_t stream, unsigned* words, unsigned count, unsigned nanoseconds) {
  double_kernel<<<1, 256, 0, stream>>>(words, count, nanoseconds);
}

void use_a_new_kernel(unsigned* word) { new_kernel<<<1, 1>>>(word); }
