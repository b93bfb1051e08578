// A program's module on an NVIDIA GPU, and the stream that it is launched on.
#pragma once

#include "backend/backend.hpp"
#include "backend/cuda/driver.hpp"

namespace reside::detail::cuda {

struct KernelLimits {
  unsigned multiprocessors;
  std::size_t shared_bytes_per_block;
};

std::unique_ptr<Kernel> load_kernel(Handle context, KernelLimits limits, const std::string& image,
                                    unsigned warps);

}  // namespace reside::detail::cuda
