// A traced mesh's events, in the Chrome trace format.
#pragma once

#include "runtime/loaded_kernel.hpp"

namespace reside::detail {

/// Throws Error if the program is not traced.
std::string chrome_trace(const LoadedKernel& loaded, const std::string& program,
                         const Interface& interface);

/// "init" for the init task.
std::string task_name(const Interface& interface, u64 index);

}  // namespace reside::detail
