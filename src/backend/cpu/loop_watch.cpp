#include "backend/cpu/loop_watch.hpp"

#include <atomic>

namespace reside::detail {

bool LoopWatch::must_leave(const TaskClock& task) const {
  if (task.late || task.leaving) return true;
  if (task.spared) return false;
  return std::atomic_ref(alarm_.halt).load(std::memory_order_relaxed) != 0 ||
         std::atomic_ref(signals_.stop).load(std::memory_order_relaxed) != 0;
}

/// Threads that yield may be in waits, which have more to tell, and take some turns to notice. If
/// they are still there after that, they are in a loop, such as one of warp collectives.
bool LoopWatch::has_overstayed(const FiberNode& node, u64 now) {
  constexpr u64 kGraceNs = 200'000'000;
  constexpr unsigned kGraceTurns = 32;
  const u64 ticket = node.task_clock(now).ticket;
  Overstay& stay = overstays_.try_emplace(node.index(), Overstay{ticket, now, 0}).first->second;
  if (stay.ticket != ticket) stay = {ticket, now, 0};
  return ++stay.turns > kGraceTurns && now - stay.since_ns > kGraceNs;
}

void LoopWatch::after_turn(FiberNode& node, std::span<FiberNode* const> all) {
  const u64 now = node.clock_ns();
  if (node.held() == nullptr) {
    if (node.in_task() && must_leave(node.task_clock(now)) && has_overstayed(node, now))
      node.hold_next();
    return;
  }
  // A round of very many loops takes long, so each slice is followed by a look at all of them.
  for (FiberNode* other : all) {
    if (other->held() != nullptr && must_leave(other->task_clock(now))) end(*other, now);
  }
  // Nor is each worth a slice to tell what the first few have told.
  constexpr unsigned kMostLoops = 8;
  if (ended_ < kMostLoops) return;
  for (FiberNode* other : all) {
    if (!other->finished()) end(*other, now);
  }
}

void LoopWatch::end(FiberNode& node, u64 now) {
  ++ended_;
  const FiberThread* const held = node.held();
  const bool in_task = node.in_task();
  node.abandon();
  NodeReport& own = signals_.nodes[node.index()];
  if (held != nullptr) {
    report(node, *held, now);
  } else if (own.first.doing.activity == Activity::unknown) {
    std::atomic_ref(own.first.doing.activity).store(in_task ? Activity::running : Activity::idle);
  }
  std::atomic_ref(own.gone).store(1);
}

void LoopWatch::report(const FiberNode& node, const FiberThread& thread, u64 now) {
  const TaskClock task = node.task_clock(now);
  const bool first = task.late && std::atomic_ref(alarm_.claimed).exchange(1) == 0;
  // Each search starts a process.
  constexpr std::size_t kMostSearches = 4;
  if (lines_.size() < kMostSearches && !lines_.contains(node.calls()))
    lines_[node.calls()] = find_source_line(library_, code_, node.calls());
  Whereabouts where{looping(task.ticket, thread.thread), 0, {}};
  if (const auto found = lines_.find(node.calls()); found != lines_.end()) {
    where.line = found->second.line;
    found->second.file.copy(where.file, sizeof(where.file) - 1);
  }
  if (!task.reported) {
    Whereabouts& own = signals_.nodes[node.index()].first;
    std::ranges::copy(where.file, own.file);
    own.line = where.line;
    own.doing.step = where.doing.step;
    own.doing.detail = where.doing.detail;
    std::atomic_ref(own.doing.activity).store(Activity::looping);  // The host may be watching it.
  }
  if (first) {
    signals_.fault = {Cause::deadline,
                      thread.node,
                      thread.nodes,
                      thread.thread,
                      task.ticket,
                      task.deadline_ns,
                      {},
                      where,
                      {}};
    std::atomic_ref(signals_.faulted).store(1);
  }
  // Whoever has claimed the fault sounds the alarm, once the record is complete.
  if (first || std::atomic_ref(alarm_.claimed).load() == 0) std::atomic_ref(alarm_.halt).store(1);
}

}  // namespace reside::detail
