// Ends the nodes of one OS thread that are in a loop when their task is late, or the grid is
// stopping. It reports them as device/detail/fault/fault.hpp would.
#pragma once

#include <map>

#include "backend/cpu/fiber_node.hpp"
#include "backend/cpu/source_line.hpp"

namespace reside::detail {

class LoopWatch {
 public:
  /// `library` is the path of the program's file, and `alarm` the launch's.
  LoopWatch(std::string library, CodeRange code, Alarm& alarm, Signals& signals)
      : library_(std::move(library)), code_(code), alarm_(alarm), signals_(signals) {}

  /// After a turn of `node`, which is one of `all`.
  void after_turn(FiberNode& node, std::span<FiberNode* const> all);

  /// Whether it has ended a node, whose stacks are then of no more use.
  bool has_ended_any() const { return ended_ != 0; }

 private:
  /// Since when a node has had reason to leave.
  struct Overstay {
    u64 ticket;
    u64 since_ns;
    unsigned turns;
  };

  bool must_leave(const TaskClock& task) const;
  bool has_overstayed(const FiberNode& node, u64 now);
  void end(FiberNode& node, u64 now);
  void report(const FiberNode& node, const FiberThread& thread, u64 now);

  std::string library_;
  CodeRange code_;
  Alarm& alarm_;
  Signals& signals_;
  std::map<unsigned, Overstay> overstays_;
  std::map<Backtrace, SourceLine> lines_;
  unsigned ended_ = 0;
};

}  // namespace reside::detail
