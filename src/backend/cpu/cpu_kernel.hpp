// A program's shared library, and the OS threads that its nodes take turns on.
#pragma once

#include "backend/backend.hpp"

namespace reside::detail {

constexpr std::size_t kMaxCpuSharedBytes = 256 << 10;

std::unique_ptr<Kernel> load_cpu_kernel(const std::string& image, unsigned warps, unsigned cores,
                                        const std::shared_ptr<Examination>& examination);

}  // namespace reside::detail
