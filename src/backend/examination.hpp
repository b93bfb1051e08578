// How `check` makes the CPU back end run a program that was compiled for it.
#pragma once

#include <reside/detail/abi/base.hpp>
#include <string>

namespace reside::detail {

constexpr u8 kSharedFill = 0xa5;

struct Examination {
  enum class Order { ascending, descending, shuffled };

  Order order = Order::ascending;
  u64 seed = 0;
  u8 shared_fill = kSharedFill;  ///< What shared memory holds at the start of each task.
  bool prints = true;

  /// Out: who first read shared memory that nothing had written in the latest task, in words.
  std::string unwritten_read;
};

}  // namespace reside::detail
