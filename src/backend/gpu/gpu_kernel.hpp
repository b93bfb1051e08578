// A program's module on a GPU, and the stream that it is launched on.
#pragma once

#include "backend/backend.hpp"
#include "backend/gpu/context.hpp"

namespace reside::detail::gpu {

struct KernelLimits {
  unsigned multiprocessors;
  std::size_t shared_bytes_per_block;
};

std::unique_ptr<Kernel> load_kernel(Context& context, KernelLimits limits, const std::string& image,
                                    unsigned block_threads);

}  // namespace reside::detail::gpu
