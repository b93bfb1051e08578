// Puts into words who waits for whom, once threads can't go on.
#pragma once

#include "backend/cpu/fiber_node.hpp"

namespace reside::detail {

/// " at program.cpp:12", or nothing.
std::string at_site(Site site);

/// Two nodes have come to the same one of the task's grid collectives on different lines.
Verdict describe_parting(const FiberThread& thread, const std::string& remark);

/// `nodes` are those that took part, in order. `remark` is a further line, or empty.
Verdict describe_standstill(const std::vector<NodeThreads>& nodes, const std::string& remark);

}  // namespace reside::detail
