// How reside-cg starts and ends. reside-cg-mpi is the same command with launch_mpi.cpp.
#pragma once

#include <reside/communicator.hpp>

namespace reside::cli {

/// Empty for a process that works alone.
std::optional<Communicator> join_ranks(char** argv);

/// Calls `report` unless another rank reports for this one. It ends all ranks if they can't end
/// together.
void leave_ranks(int status, const std::optional<Communicator>& ranks,
                 const std::function<void()>& report);

}  // namespace reside::cli
