// A program's shared library, and the OS threads that its nodes take turns on.
#pragma once

#include "backend/backend.hpp"

namespace reside::detail {

/// More than any GPU gives a node, so that a program which fits one fits here.
constexpr std::size_t kMaxCpuSharedBytes = 256 << 10;

struct CpuLimits {
  unsigned cores;
  unsigned threads;  ///< Of all nodes together.
};

std::unique_ptr<Kernel> load_cpu_kernel(const std::string& image, unsigned warps, CpuLimits limits,
                                        const std::shared_ptr<CpuHooks>& hooks);

}  // namespace reside::detail
