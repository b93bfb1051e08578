// The node's barrier, made safe against threads that never reach it.
//
// The hardware barrier has no deadline, so two rules keep it from hanging. A thread that returns
// from the task arrives once more, after marking itself absent; the others see the mark and fault.
// And lanes enter the barrier only as a whole warp, for which they wait with a deadline, because a
// lane in the barrier and a lane in a shuffle would wait for each other for ever.
#pragma once

#include <reside/device/wait.hpp>

namespace reside::detail {

RESIDE_COLD void meet_warp(bool whole, bool due, Activity activity, Site site) {
  const u32 thread = arch::thread_index();
  const Doing doing{activity};
  if (!whole) {
    u32* met = &node_watch().lanes_met[thread / kLanes];
    const u32 round = NodeScope::fetch_add_relaxed(met, 1) / kLanes;
    Timer timer;
    poll(
        timer, [&] { return NodeScope::load_relaxed(met) / kLanes != round; },
        [&] { return doing; }, site);
  }
  if (due && thread % kLanes == 0) look_around(Doing{}, site);
}

/// One thread's handle on its node's barrier, for the length of a task.
class NodeBarrier {
 public:
  RESIDE_DEVICE NodeBarrier()
      : exchange_(arch::pinned(arch::local_address(&node_exchange(0)))),
        flip_(exchange_ ^ (exchange_ + static_cast<u32>(sizeof(Exchange)))) {}

  /// Where to leave values for the other threads, before the next barrier.
  template <class T>
  RESIDE_DEVICE T* slots() const {
    return reinterpret_cast<T*>(exchange().slots);
  }

  RESIDE_DEVICE Timer& timer() { return timer_; }

  /// Comes before the first barrier of every collective, and after its last shuffle is issued.
  RESIDE_DEVICE void gather_warp(Site site) { gather_warp(timer_.due(), site); }

  /// The same, for a caller that has asked the timer ahead, to hide the clock's latency.
  RESIDE_DEVICE void gather_warp(bool due, Site site) {
    const bool whole = arch::warp_is_whole();
    if (RESIDE_UNLIKELY(!whole | due)) {
      meet_warp(whole, due, Activity::node_collective, site);
      if (due) timer_.restart();
    }
  }

  /// The barrier, and then `read()`.
  template <class Read>
  RESIDE_DEVICE auto sync_and_read(Read read, Site site) {
    arch::sync_node();
    const u32 absent = exchange().absent;
    auto result = read();
    if (RESIDE_UNLIKELY(absent != 0)) {
      // Using the result here too keeps the compiler from putting its loads behind the check.
      *slots<decltype(result)>() = result;
      leave_incomplete_collective(absent - 1, site);
    }
    exchange_ ^= flip_;
    return result;
  }

  RESIDE_DEVICE void sync(Site site) {
    sync_and_read([] { return 0; }, site);
  }

  /// Says that this thread takes part in no further collective.
  RESIDE_DEVICE void retire(u32 thread) const {
    const bool whole = arch::warp_is_whole();
    if (!whole) meet_warp(false, false, Activity::returning, Site("", 0));
    if (!whole || thread % kLanes == 0)
      NodeScope::store_relaxed(&exchange().absent, thread + 1);
  }

 private:
  RESIDE_DEVICE Exchange& exchange() const { return *static_cast<Exchange*>(__builtin_assume_aligned(arch::local_pointer(exchange_), alignof(Exchange))); }

  arch::LocalAddress exchange_;
  arch::LocalAddress flip_;
  Timer timer_;
};

/// Callers: every thread, after it has retired from the node's barrier. A thread that is still in a
/// collective leaves at the first barrier here, and the second waits for it to do so.
RESIDE_DEVICE void end_task(u32 thread) {
  Watch& watch = node_watch();
  arch::sync_node();
  if (thread == 0) {
    if (NodeScope::load_relaxed(&watch.failed) != 0) leave(Doing{}, Site("", 0));
    look_around(Doing{}, Site("", 0));
  }
  arch::sync_node();
  if (watch.leaving != 0) exit_node();
}

}  // namespace reside::detail
