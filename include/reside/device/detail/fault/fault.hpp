// Recording a fault, and leaving a grid that is stopping.
//
// A thread leaves by exiting. The hardware then counts it as arrived at the node's barrier, where
// the others see `absent` and leave too. Other nodes see the alarm from inside their waits.
#pragma once

#include <reside/detail/abi/report.hpp>
#include <reside/device/arch/arch.hpp>

namespace reside::detail {

RESIDE_DEVICE Watch& node_watch() { return arch::node_local<Watch, kWatchLocal>(); }

/// What a node's threads pass through one barrier. Two of these alternate, so that collectives can
/// follow each other with no barrier in between.
struct alignas(32) Exchange {
  u8 slots[kMaxWarps * kMaxCollectiveBytes];
  u32 absent;  ///< 1 + a thread that will never arrive, or 0.
};

RESIDE_DEVICE Array<Exchange, 2>& node_exchanges() {
  return arch::node_local<Array<Exchange, 2>, kCollectiveLocal>();
}
RESIDE_DEVICE void clear_absent() { node_exchanges()[0].absent = node_exchanges()[1].absent = 0; }

/// Callers: one thread of the node, before a barrier that precedes any other use.
RESIDE_DEVICE void open_watch(Alarm* alarm, Signals* signals) {
  Watch& watch = node_watch();
  watch = Watch{};
  clear_absent();
  watch.alarm = alarm;
  watch.signals = signals;
  watch.start_ns = arch::now_ns();
  watch.last_look = static_cast<u32>(watch.start_ns >> kLookShift);
}

/// Cuts a text that doesn't fit.
template <usize Size>
RESIDE_DEVICE void copy_text(char (&to)[Size], const char* from) {
  u32 length = 0;
  RESIDE_NO_UNROLL
  for (; from[length] != 0 && length + 1 < Size; ++length) to[length] = from[length];
  to[length] = 0;
}

RESIDE_COLD void write_whereabouts(Whereabouts& out, WaitInfo doing, Site site) {
  const char* name = site.file;
  RESIDE_NO_UNROLL
  for (const char* c = name; *c != 0; ++c) {
    if (*c == '/') name = c + 1;
  }
  copy_text(out.file, name);
  out.line = site.line;
  // The host may be watching the activity.
  atomic<kStore, kRelaxed, Scope::system>(reinterpret_cast<u32*>(&out.doing.activity),
                                          static_cast<u32>(doing.activity));
  out.doing.step = doing.step;
  out.doing.first = doing.first;
  out.doing.count = doing.count;
  out.doing.detail = doing.detail;
}

/// Records the grid's first fault, ignores later ones, and sounds the alarm.
RESIDE_COLD void record_fault(Cause cause, WaitInfo doing, Site site, u64 a = 0, u64 b = 0,
                              u64 c = 0, const char* text = nullptr) {
  [[maybe_unused]] const arch::Rejoin rejoin;

  Watch& watch = node_watch();
  if (atomic<kExchange, kRelaxed, Scope::node>(&watch.failed, 1) == 0)
    atomic<kStore, kRelaxed, Scope::node>(&watch.failed_at,
                                          static_cast<u32>(arch::now_ns() >> kLookShift));
  if (atomic<kExchange, kRelaxed, Scope::device>(&watch.alarm->claimed, 1) != 0) return;
  FaultRecord& fault = watch.signals->fault;
  fault.cause = cause;
  fault.node = arch::node_index();
  fault.nodes = arch::node_count() < kMaxNodes ? arch::node_count() : kMaxNodes;
  fault.thread = arch::thread_index();
  fault.ticket = watch.ticket;
  fault.deadline_ns = watch.deadline_ns;
  fault.detail[0] = a;
  fault.detail[1] = b;
  fault.detail[2] = c;
  write_whereabouts(fault.where, doing, site);
  if (text != nullptr) copy_text(fault.text, text);
  atomic<kStore, kRelease, Scope::system>(&watch.signals->faulted, 1U);
  atomic<kStore, kRelease, Scope::device>(&watch.alarm->halt, u64{1});
}

RESIDE_DEVICE NodeReport& node_report() {
  return node_watch().signals->nodes[arch::node_index() % kMaxNodes];
}

/// A thread's last act. Nodes of a cluster write to each other's shared memory, so a node's last
/// thread stays until the other nodes have come this far.
RESIDE_DEVICE void depart() {
  if (arch::grid_is_cluster() &&
      atomic<kFetchAdd, kRelaxed, Scope::node>(&node_watch().departed, 1) + 1 ==
          arch::thread_count()) {
    arch::sync_cluster();
  }
}

// This and the `leave` functions never return, but hide that, and an inline caller exits after
// each. NVIDIA's assembler takes every call to return, so only an exit that it can see behind the
// call keeps the callee's registers from adding to those of the caller's loop.
RESIDE_COLD void exit_node() {
  const u32 exiting = arch::exiting_threads();
  if (atomic<kFetchAdd, kAcqRel, Scope::node>(&node_watch().left, exiting) + exiting ==
      arch::thread_count()) {
    // The shared memory must stay the node's until its copies have landed, which takes
    // microseconds.
    constexpr u32 kTicksForCopies = 1 << 20;
    if (node_watch().copies != 0) arch::delay(kTicksForCopies);
    atomic<kStore, kRelease, Scope::system>(&node_report().gone, 1U);
  }
  depart();
  if (node_watch().alarm != nullptr) arch::exit_thread();  // It never is null.
}

/// Such a thread only waits for others of its node, and those have more to tell.
RESIDE_DEVICE bool waits_within_node(WaitInfo doing) {
  return doing.activity == Activity::node_collective || doing.activity == Activity::returning;
}

RESIDE_COLD void leave(WaitInfo doing, Site site) {
  Watch& watch = node_watch();
  atomic<kStore, kRelaxed, Scope::node>(&watch.leaving, 1);
  if (!waits_within_node(doing) &&
      atomic<kExchange, kRelaxed, Scope::node>(&watch.reported, 1) == 0) {
    write_whereabouts(node_report().first, doing, site);
  }
  for (u32 which = 0; which < 2; ++which)
    atomic<kStore, kRelease, Scope::node>(&node_exchanges()[which].absent,
                                          1 + arch::thread_index());
  exit_node();
}

RESIDE_COLD void leave_after_mistake(Cause cause, Site site, u64 a, u64 b, u64 c) {
  record_fault(cause, WaitInfo{}, site, a, b, c);
  leave(WaitInfo{}, site);
}

[[noreturn]] RESIDE_DEVICE void fail(Cause cause, Site site, u64 a = 0, u64 b = 0, u64 c = 0) {
  leave_after_mistake(cause, site, a, b, c);
  arch::exit_thread();
}

/// Why a thread must leave. A cold function that returns takes its registers, and those of all that
/// it calls, from the caller's loop. So it only reports a Trouble, and the caller calls give_up.
struct Trouble {
  enum Kind : u32 { none, stopping, late, absent_thread, split_warp };

  Kind kind = none;
  u32 detail = 0;  ///< The absent thread, or the line of the next lane's call.
};

RESIDE_COLD void leave_after_trouble(Trouble trouble, WaitInfo doing, Site site) {
  Watch& watch = node_watch();
  const u32 thread = arch::thread_index();
  if (trouble.kind == Trouble::late) record_fault(Cause::deadline, doing, site);
  if (trouble.kind == Trouble::split_warp) {
    record_fault(Cause::split_warp, doing, site, thread / kLanes * kLanes + (thread + 1) % kLanes,
                 trouble.detail);
  }
  if (trouble.kind == Trouble::absent_thread) {
    doing = {Activity::node_collective};
    if (atomic<kLoad, kRelaxed, Scope::node>(&watch.leaving) == 0)
      record_fault(Cause::absent_thread, doing, site, trouble.detail);
    if (atomic<kExchange, kRelaxed, Scope::node>(&watch.released, 1) == 0)
      write_whereabouts(node_report().released, doing, site);
  }
  leave(doing, site);
}

[[noreturn]] RESIDE_DEVICE void give_up(Trouble trouble, WaitInfo doing, Site site) {
  leave_after_trouble(trouble, doing, site);
  arch::exit_thread();
}

RESIDE_DEVICE void leave_if(Trouble trouble, WaitInfo doing, Site site) {
  if (trouble.kind != Trouble::none) give_up(trouble, doing, site);
}

/// Sounds the alarm if the host has asked for that. Returns whether `look` is a new one.
RESIDE_DEVICE bool look_for_stop(u32 look) {
  Watch& watch = node_watch();
  if (atomic<kExchange, kRelaxed, Scope::node>(&watch.last_look, look) == look) return false;
  // Reads of one host word queue up, a microsecond each, so one node makes it for all.
  if (atomic<kExchange, kRelaxed, Scope::device>(&watch.alarm->last_look, look) != look &&
      atomic<kLoad, kRelaxed, Scope::system>(&watch.signals->stop) != 0) {
    atomic<kStore, kRelaxed, Scope::device>(&watch.alarm->halt, u64{1});
  }
  return true;
}

RESIDE_DEVICE Trouble::Kind find_stop(u32 look, Activity activity) {
  Watch& watch = node_watch();
  if (atomic<kLoad, kRelaxed, Scope::node>(&watch.leaving) != 0) return Trouble::stopping;
  if (activity == Activity::running && atomic<kLoad, kRelaxed, Scope::node>(&watch.failed) != 0 &&
      look - atomic<kLoad, kRelaxed, Scope::node>(&watch.failed_at) < kLooksOfGrace) {
    return Trouble::none;
  }
  if (!look_for_stop(look) || atomic<kLoad, kRelaxed, Scope::device>(&watch.alarm->halt) == 0)
    return Trouble::none;
  // One thread of the node gets this far, and it may have to wait for its warp before it leaves.
  atomic<kStore, kRelaxed, Scope::node>(&watch.leaving, 1);
  return Trouble::stopping;
}

/// Whether the task is past its deadline, or the grid is stopping.
RESIDE_COLD Trouble::Kind find_trouble(Activity activity) {
  [[maybe_unused]] const arch::Rejoin rejoin;

  constexpr u64 kHeadStartNs = 100'000'000;
  const u64 now = arch::now_ns();
  if (is_late(node_watch(), now, waits_within_node({activity}) ? kHeadStartNs : 0))
    return Trouble::late;
  return find_stop(static_cast<u32>(now >> kLookShift), activity);
}

RESIDE_DEVICE void look_around(WaitInfo doing, Site site) {
  leave_if({find_trouble(doing.activity)}, doing, site);
}

/// For a read that the caller may be spinning on. Now and then it lets other threads run, and
/// looks at the deadline, unless a thread in wait_until will do so with more to tell.
RESIDE_DEVICE void break_spin(Site site) {
  if (RESIDE_UNLIKELY(arch::seldom())) {
    arch::pause();
    Watch& watch = node_watch();
    if (atomic<kLoad, kRelaxed, Scope::node>(&watch.conditions) == 0 ||
        atomic<kLoad, kRelaxed, Scope::node>(&watch.leaving) != 0) {
      look_around(WaitInfo{}, site);
    }
  }
}

}  // namespace reside::detail
