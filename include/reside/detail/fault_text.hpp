// Puts what the device recorded into words. It is inline because headers-only use links no library.
#pragma once

#include <map>
#include <reside/device/report.hpp>
#include <reside/error.hpp>
#include <sstream>
#include <string>
#include <vector>

namespace reside::detail {

struct FaultSetting {
  std::string subject;  ///< Such as `task "relax" (ticket 41)`.
  unsigned nodes = 0;
  bool silence_means_running = false;  ///< Otherwise a node that left no report has returned.
};

constexpr const char* kEndlessLoopAdvice =
    "Look for an endless loop, or give the task a longer deadline. Code that reaches no wait can't "
    "be stopped, and runs until the process exits.";

template <class... Pieces>
std::string joined(const Pieces&... pieces) {
  std::ostringstream text;
  (text << ... << pieces);
  return text.str();
}

inline std::string source_place(const Whereabouts& where) {
  return where.line == 0 ? "" : joined(" at ", where.file, ":", where.line);
}

inline const char* wait_name(Activity activity) {
  switch (activity) {
    case Activity::unknown:
    case Activity::idle:
    case Activity::running: break;
    case Activity::returning: return " at its end";
    case Activity::node_collective: return " in the node collective";
    case Activity::condition: return " in wait_until";
    case Activity::grid_barrier: return " in the grid barrier";
    case Activity::grid_collective: return " in the grid collective";
    case Activity::lock: return " in the lock";
    case Activity::semaphore: return " in the semaphore";
    case Activity::event: return " in the event";
    case Activity::channel: return " in the channel";
    case Activity::ring: return " in the ring";
  }
  return "";
}

inline std::string wait_place(const Whereabouts& where) {
  return wait_name(where.doing.activity) + source_place(where);
}

/// "node 3", "nodes 3, 4 and 9", or the first few and a count.
inline std::string node_list(const std::vector<unsigned>& nodes) {
  constexpr std::size_t kShown = 6;
  std::string text = joined(nodes.size() == 1 ? "node " : "nodes ", nodes[0]);
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    if (i == kShown) return joined(text, " and ", nodes.size() - kShown, " more");
    text += joined(i + 1 == nodes.size() ? " and " : ", ", nodes[i]);
  }
  return text;
}

/// What a node was found doing, to follow its name.
inline std::string node_state(const NodeReport& report, const FaultSetting& setting) {
  const Whereabouts& where =
      report.first.doing.activity == Activity::unknown ? report.released : report.first;
  const Activity activity = where.doing.activity;
  if (activity == Activity::unknown && setting.silence_means_running)
    return " kept running and reached no wait";
  if (activity == Activity::unknown || activity == Activity::idle)
    return " had already returned from the task";
  if (activity == Activity::running) return " kept running past the deadline" + source_place(where);
  return " waited" + wait_place(where);
}

inline std::string node_states(const std::vector<unsigned>& nodes, const Signals& signals,
                               const FaultSetting& setting) {
  std::map<std::string, std::vector<unsigned>> by_state;
  for (const unsigned node : nodes)
    by_state[node_state(signals.nodes[node], setting)].push_back(node);
  std::string text;
  for (const auto& [state, group] : by_state) text += "; " + node_list(group) + state;
  return text;
}

inline bool same_wait(const Doing& a, const Doing& b) {
  return a.activity == b.activity && a.step == b.step && a.first == b.first;
}

/// The nodes that `wait` was for, less those that were in the same wait.
inline std::vector<unsigned> missing_nodes(const Doing& wait, const Signals& signals,
                                           const FaultSetting& setting) {
  std::vector<unsigned> missing;
  for (unsigned node = wait.first; node < setting.nodes && node - wait.first < wait.count; ++node) {
    if (!same_wait(signals.nodes[node].first.doing, wait)) missing.push_back(node);
  }
  return missing;
}

/// Who waited for whom, and the remedy.
inline std::string deadline_account(const Signals& signals, const FaultSetting& setting) {
  const FaultRecord& fault = signals.fault;
  const Doing& wait = fault.where.doing;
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
            kEndlessLoopAdvice);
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

/// The host's own finding, when a task is overdue and no thread has reached a wait to say so.
inline Fault overdue_fault(const Signals& signals, const FaultSetting& setting, u64 ticket,
                           u64 deadline_ns) {
  std::vector<unsigned> busy;
  for (unsigned node = 0; node < setting.nodes; ++node) {
    if (signals.nodes[node].first.doing.activity != Activity::idle) busy.push_back(node);
  }
  return {joined(setting.subject, " passed its ", static_cast<double>(deadline_ns) / 1e9,
                 " s deadline", node_states(busy, signals, setting), ".\n  ", kEndlessLoopAdvice),
          Fault::Kind::deadline,
          {busy.empty() ? 0 : busy[0], ticket, "", 0}};
}

/// Call it once the kernel has ended, or has had time to.
inline Fault recorded_fault(const Signals& signals, const FaultSetting& setting) {
  const FaultRecord& fault = signals.fault;
  const u64 a = fault.detail[0];
  const u64 b = fault.detail[1];
  const u64 c = fault.detail[2];
  const bool from_warp = fault.where.line == 0 && fault.where.doing.activity == Activity::returning;
  const Whereabouts& where = from_warp ? signals.nodes[fault.node].released : fault.where;
  const std::string place = source_place(where);
  const std::string who = joined("\n  Thread ", fault.thread, " of node ", fault.node);
  const auto make = [&](Fault::Kind kind, const auto&... pieces) {
    return Fault(joined(setting.subject, pieces...), kind,
                 {fault.node, fault.ticket < kLoneTicket ? fault.ticket : 0,
                  where.line == 0 ? "" : where.file, where.line});
  };
  const auto region = [&](const char* name, const char* key) {
    const bool outside = a > c || b > c - a;
    return make(Fault::Kind::access,
                outside ? " reached outside " : " made a misaligned access to ", name, place, who,
                " asked for ", b, " bytes at offset ", a, ", of ", c, ".\n  ",
                outside ? joined("Check the offset, or raise ", key, ".")
                        : "Make the offset a multiple of the type's alignment.");
  };
  switch (fault.cause) {
    case Cause::deadline:
      return make(Fault::Kind::deadline, " passed its ",
                  static_cast<double>(fault.deadline_ns) / 1e9, " s deadline",
                  wait_place(fault.where), "\n  ", deadline_account(signals, setting));
    case Cause::absent_thread:
      return make(Fault::Kind::divergence, " left a collective incomplete", place, who,
                  " waited there, but thread ", a,
                  " had already returned.\n  Every thread of a node must reach each node and grid "
                  "collective.");
    case Cause::split_warp:
      return make(
          Fault::Kind::divergence, " left a collective incomplete", place, who,
          " waited there, but thread ", a, " of the same warp ",
          b == 0 ? "had already returned" : joined("was in another collective, on line ", b),
          ".\n  All 32 lanes must reach each collective, so call it outside conditions and loops "
          "that depend on the thread.");
    case Cause::split_wave:
      return make(Fault::Kind::divergence, " left a collective incomplete", place, who,
                  " came there, but thread ", a,
                  " of the same wave was in another branch or had returned.\n  On an AMD GPU, call "
                  "it outside conditions and loops that depend on the thread.",
                  a / kLanes == fault.thread / kLanes
                      ? ""
                      : " With at most 16 warps, they may depend on the warp.");
    case Cause::wave_at_lock:
      return make(Fault::Kind::usage, " took a lock in several lanes at once", place, who,
                  " came there with thread ", a,
                  ", and on an AMD GPU the holder would wait for the other.\n  Use "
                  "reside::with_lock, which gives each its turn.");
    case Cause::span_index:
      return make(Fault::Kind::access, " reached outside a span", place, who, " used index ",
                  static_cast<i64>(a), ", and the size is ", b, ".");
    case Cause::view_access: return region("the view", "view_bytes");
    case Cause::shared_region: return region("shared memory", "shared_bytes");
    case Cause::shared_index:
      return make(Fault::Kind::access, " reached outside shared memory", place, who, " used index ",
                  static_cast<i64>(a), ", and the region has ", b, " elements.");
    case Cause::assertion:
      return make(Fault::Kind::assertion, " failed an assertion", place, who,
                  " found this false: ", fault.text);
    case Cause::scratch_region: return region("scratch", "scratch_bytes");
    case Cause::bad_argument:
      return make(Fault::Kind::usage, " passed an argument out of range", place, who, " gave ", a,
                  ", which must be below ", b, ".");
    case Cause::unpaired_barrier:
      return make(Fault::Kind::usage, " did not pair a barrier's arrive with its wait", place,
                  "\n  On node ", fault.node,
                  ", each arrive must be followed by one wait, before any other use of that "
                  "barrier and before the task ends.");
    case Cause::uneven_barriers:
      return make(
          Fault::Kind::divergence, " left a collective incomplete\n  The warps of node ",
          fault.node,
          " passed different numbers of grid barriers.\n  Every thread must reach each one. "
          "`reside check` names the lines.");
    case Cause::not_a_member:
      return make(Fault::Kind::usage, " made a barrier over the wrong nodes", place, "\n  Node ",
                  fault.node, " named ", b, " nodes from node ", a,
                  ". They must include it, and lie within the grid's ", c, ".");
    case Cause::channel_overrun:
      return make(Fault::Kind::usage, " lost a value in the channel", place, who, " wanted round ",
                  b, ", but node ", a, " had already sent round ", c,
                  ".\n  A sender may be only one round ahead of its receivers, so it must also "
                  "receive from them.");
    case Cause::channel_size:
      return make(Fault::Kind::usage, " gave a channel too little memory", place, "\n  It has ", a,
                  " words, and needs ", b, ".");
    case Cause::group_width:
      return make(Fault::Kind::usage, " passed an argument out of range", place, who,
                  " gave the width ", a, ", which must be a power of two up to ", b,
                  ", and the same in all lanes.");
    case Cause::interrupted_sum:
      return make(Fault::Kind::usage, " used an ExactSum out of order", place, "\n  On node ",
                  fault.node,
                  ", it must be constructed, sent once and received once, with no other grid "
                  "collective in between.");
    case Cause::ring_state:
      return make(Fault::Kind::usage, " made a ring outside shared memory", place,
                  "\n  Take its State from node.shared.");
    case Cause::ring_tile:
      return make(Fault::Kind::usage, " fetched a tile that the ring can't take", place, who,
                  " gave ", a, " bytes at ", b,
                  " past a multiple of 16. A tile lies in device memory, its address and size are "
                  "multiples of 16, and it fits a slot of ",
                  c, ".");
    case Cause::ring_full:
      return make(Fault::Kind::usage, " fetched a tile into a full ring", place, who, " found ", a,
                  " slots fetched, ", b, " taken and ", c,
                  " released.\n  A slot is free after its release and then a node barrier.");
    case Cause::ring_empty:
      return make(Fault::Kind::usage, " took a tile from an empty ring", place, who,
                  " had taken every tile that it had fetched.");
    case Cause::block_shape:
    case Cause::none: break;
  }
  return make(Fault::Kind::usage, " was launched as ", b, " blocks of ", a, " threads", place,
              "\n  A block must be a whole number of 32-lane warps, and a grid has at most ",
              kMaxNodes, " blocks.");
}

}  // namespace reside::detail
