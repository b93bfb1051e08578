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
  /// Alternates with each barrier, so that two buffers serve any run of collectives.
  RESIDE_DEVICE u32 parity() const { return parity_; }
  RESIDE_DEVICE Timer& timer() { return timer_; }

  /// Comes before the first barrier of every collective, and after its last shuffle is issued.
  RESIDE_DEVICE void gather_warp(Site site) {
    const bool whole = arch::warp_is_whole();
    const bool due = timer_.due();
    if (!whole || due) {
      meet_warp(whole, due, Activity::node_collective, site);
      if (due) timer_.restart();
    }
  }

  /// The barrier. `read()` runs after it, but before the check for absent threads, so that its
  /// loads overlap with the check's.
  template <class Read>
  RESIDE_DEVICE auto sync_and_read(Read read, Site site) {
    const u32* absent = &node_watch().absent[parity_];
    arch::sync_node();
    const u32 thread = *absent;
    const auto result = read();
    if (thread != 0) leave_incomplete_collective(thread - 1, site);
    parity_ ^= 1;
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
      NodeScope::store_relaxed(&node_watch().absent[parity_], thread + 1);
  }

 private:
  u32 parity_ = 0;
  Timer timer_;
};

}  // namespace reside::detail
