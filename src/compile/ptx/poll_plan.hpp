// Decides which loops of a program's PTX poll for the deadline, and how often.
#pragma once

#include "compile/ptx/counted_loop.hpp"

namespace reside::detail::ptx {

/// The functions of device/detail/fault/loop_poll.hpp.
constexpr std::string_view kPollFunction = "reside_poll_in_loop";
constexpr std::string_view kLeaveFunction = "reside_leave_loop";

struct Poll {
  const Function* function;
  Place place;

  /// Null for a poll at the start of a function, which is for recursion.
  const Statement* header = nullptr;
  u64 period = 1;                              ///< In iterations.
  std::vector<std::string_view> back_edges{};  ///< As Block::Edge::label.
  std::optional<BottomTest> test{};
};

/// A thread in a task then meets a poll, or its Timer, within half a million iterations of its
/// innermost loops. Left out are loops with a constant and small count, those with a Landmark that
/// repeats, and all that is outside the task or in a function of the library.
std::vector<Poll> plan_polls(const Module& module);

}  // namespace reside::detail::ptx
