// Puts into words who waits for whom, once threads can't go on.
#pragma once

#include <vector>

#include "backend/backend.hpp"
#include "backend/cpu/fiber_thread.hpp"

namespace reside::detail {

using NodeThreads = std::vector<const FiberThread*>;

/// " at program.cpp:12", or nothing.
std::string at_site(Site site);

/// `nodes` are those that took part, in order. `remark` is a further line, or empty.
Verdict describe_standstill(const std::vector<NodeThreads>& nodes, const std::string& remark);

}  // namespace reside::detail
