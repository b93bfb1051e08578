// Words for why a task passed its deadline.
#pragma once

#include <optional>
#include <reside/detail/node_text.hpp>

namespace reside::detail {

constexpr const char* kEndlessLoopAdvice =
    "Look for an endless loop, or give the task a longer deadline.";

/// For a kernel of one's own, and on AMD GPUs.
inline std::string runaway_remark(const FaultSetting& setting) {
  return setting.silence_means_running
             ? " This one can't be stopped, and runs until the process exits."
             : "";
}

/// Who waited for whom, and the remedy.
inline std::string deadline_account(const Signals& signals, const FaultSetting& setting) {
  const FaultRecord& fault = signals.fault;
  const WaitInfo& wait = fault.where.doing;
  const std::string waiter = joined("Thread ", fault.thread, " of node ", fault.node);
  const std::string slow = "If the task is only slow, give it a longer deadline.";
  switch (wait.activity) {
    case Activity::grid_barrier:
    case Activity::grid_collective: {
      const std::vector<unsigned> missing = missing_nodes(wait, signals, setting);
      return joined(
          wait.count - missing.size(), " of ", wait.count, " nodes arrived",
          node_states(missing, signals, setting),
          ".\n  Every node must reach each grid barrier and collective, in the same order. ", slow);
    }
    case Activity::returning:
    case Activity::node_collective: {
      const Whereabouts& others = signals.nodes[fault.node].released;
      if (setting.silence_means_running) {
        return joined(
            waiter,
            " waited for other lanes of its warp, which kept running and reached no wait.\n  ",
            kEndlessLoopAdvice, runaway_remark(setting));
      }
      return joined(waiter, " waited for the other lanes of its warp",
                    others.line == 0 ? "" : "; threads were" + wait_place(others),
                    ".\n  All 32 lanes must reach each collective, so call it outside conditions "
                    "and loops that depend on the thread. ",
                    slow);
    }
    case Activity::lock:
    case Activity::semaphore: {
      if (wait.detail == 0)
        return joined(waiter, " waited, and nobody is known to hold it. It must start as zeros.");
      return joined(waiter, " waited for thread ", wait.detail - 1, " of node ", wait.first,
                    ", which took it last", node_states({wait.first % kMaxNodes}, signals, setting),
                    ".\n  Release it on every path, as a guard does, and take locks in one order. ",
                    slow);
    }
    case Activity::event:
      return joined("Node ", fault.node, " waited for ", wait.step, " signals, and ", wait.detail,
                    " came", node_states(missing_nodes(wait, signals, setting), signals, setting),
                    ".\n  Every producer must signal. ", slow);
    case Activity::channel:
      return joined(waiter, " waited for node ", wait.first, " to send element ", wait.detail,
                    " in round ", wait.step,
                    node_states({wait.first % kMaxNodes}, signals, setting),
                    ".\n  An element must be sent in each round in which it is received. ", slow);
    case Activity::ring:
      return joined(waiter,
                    " waited for a tile. Every thread of the node must fetch it, since the last "
                    "warp makes the copy. ",
                    slow);
    case Activity::end_of_run: {
      const Whereabouts& others = signals.nodes[fault.node].released;
      return joined(waiter, " had returned, and others had not",
                    others.line != 0 ? ". They waited" + wait_place(others) : "",
                    ".\n  Every thread must reach each collective. ", slow);
    }
    case Activity::full_pipe:
      return joined(waiter, " waited for room. Something must receive meanwhile. ", slow);
    case Activity::empty_pipe:
      return joined(waiter, " waited for a record. Something must send, or close the pipe. ", slow);
    case Activity::other_ranks: return joined(waiter, " waited for the other ranks. ", slow);
    case Activity::summing:
      return joined(waiter,
                    " was still adding terms. Give the task a longer deadline or more nodes.");
    case Activity::condition:
      return joined(waiter, " waited for a condition that stayed false. ", slow);
    default: {
      const Whereabouts& others = signals.nodes[fault.node].released;
      const bool elsewhere = others.line != 0 && others.line != fault.where.line;
      return joined(waiter, " was still running",
                    elsewhere ? ", and others waited for it" + wait_place(others) : "",
                    ". Look for an endless loop. ", slow);
    }
  }
}

/// If a thread of the late task was stopped in a loop, that is the cause, whichever thread noticed
/// the deadline first.
inline std::optional<Fault> loop_fault(const Signals& signals, const FaultSetting& setting,
                                       u64 ticket, u64 deadline_ns) {
  const FaultRecord& fault = signals.fault;
  const bool recorded = fault.cause == Cause::deadline;
  const Whereabouts* loop = nullptr;
  unsigned looper = fault.node;
  if (recorded && fault.where.doing.activity == Activity::looping) loop = &fault.where;
  std::vector<unsigned> others;
  for (unsigned node = 0; node < setting.nodes; ++node) {
    const Whereabouts& where = signals.nodes[node].first;
    // An idle node may still be on its way out.
    Activity activity{};
    __atomic_load(&where.doing.activity, &activity, __ATOMIC_RELAXED);
    const bool loops = activity == Activity::looping;
    if (loops && where.doing.step != static_cast<u32>(ticket)) continue;
    if (loops && loop == nullptr) loop = &where, looper = node;
    if (activity > Activity::running && (loop == nullptr || node != looper)) others.push_back(node);
  }
  if (loop == nullptr) return std::nullopt;
  const Whereabouts& released = signals.nodes[looper].released;
  return Fault(
      joined(setting.subject, " passed its ", static_cast<double>(deadline_ns) / 1e9, " s deadline",
             wait_place(*loop), "\n  Thread ", loop->doing.detail, " of node ", looper,
             " was still running",
             released.line == 0 ? "" : ", and others waited for it" + wait_place(released),
             node_states(others, signals, setting), ".\n  ", kEndlessLoopAdvice),
      Fault::Kind::deadline,
      {looper, ticket < kLoneTicket ? ticket : 0, loop->line == 0 ? "" : loop->file, loop->line});
}

/// The host's own finding, when a task is overdue and no thread has reached a wait to say so.
inline Fault overdue_fault(const Signals& signals, const FaultSetting& setting, u64 ticket,
                           u64 deadline_ns) {
  if (const auto loop = loop_fault(signals, setting, ticket, deadline_ns)) return *loop;
  std::vector<unsigned> busy;
  for (unsigned node = 0; node < setting.nodes; ++node) {
    if (signals.nodes[node].first.doing.activity != Activity::idle) busy.push_back(node);
  }
  return {joined(setting.subject, " passed its ", static_cast<double>(deadline_ns) / 1e9,
                 " s deadline", node_states(busy, signals, setting), ".\n  ", kEndlessLoopAdvice,
                 runaway_remark(setting)),
          Fault::Kind::deadline,
          {busy.empty() ? 0 : busy[0], ticket, "", 0}};
}

}  // namespace reside::detail
