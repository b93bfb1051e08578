// The node's barrier, made safe against threads that never reach it.
//
// The hardware barrier has no deadline, so two rules keep it from hanging.
//
// A thread that returns from the task arrives once more, after marking itself absent. The others
// see the mark, and fault.
//
// A lane in the barrier and a lane in a shuffle would wait for each other for ever. So a collective
// begins with gather_warp, which lets only a whole warp through, and waits with a deadline. The
// exception is the short collectives: they all make the same seven shuffles before one barrier, so
// lanes that stray from one into another stay in step, and reach a gather_warp or the task's end.
#pragma once

#include <reside/device/detail/sync/backoff.hpp>

namespace reside::detail {

/// A collective's line in the upper bits, and its kind and the size of its value in the lower ten.
/// It is never 0.
constexpr u32 kLineShift = 10;

RESIDE_DEVICE u32 call_tag(Site site, Collective kind, usize bytes) {
  return site.line << kLineShift | static_cast<u32>(bytes / 4) << 6 | (1 + static_cast<u32>(kind));
}

RESIDE_DEVICE WaitInfo meeting(Site site) {
  return {site.line == 0 ? Activity::returning : Activity::node_collective};
}

/// For lanes that arrive apart: waits for all 32, and checks that they are at the same call.
RESIDE_COLD Trouble meet_warp(u32 tag, Site site) {
  const u32 thread = arch::thread_index();
  u32* met = &node_watch().lanes_met[thread / kLanes];
  const u32 round = atomic<kFetchAdd, kRelaxed, Scope::node>(met, 1) / kLanes;
  ColdTimer timer;
  // Lanes that spin would take the warp's turns from the lanes that they wait for.
  poll_with<ExponentialBackoff<2048, 65536>>(
      timer, [&] { return atomic<kLoad, kRelaxed, Scope::node>(met) / kLanes != round; },
      [&] { return meeting(site); }, site);
  if (timer.trouble.kind != Trouble::none) return timer.trouble;
  const u32 next_tag = arch::shuffle(tag, thread + 1);
  const bool tells = next_tag != tag && site.line != 0;
  if (arch::ballot(next_tag != tag) == 0) return {};
  return {tells ? Trouble::split_warp : Trouble::stopping, next_tag >> kLineShift};
}

RESIDE_DEVICE constexpr bool needs_node_barrier(Collective kind) {
  switch (kind) {
    case Collective::warp_sync:
    case Collective::warp_reduce:
    case Collective::warp_scan:
    case Collective::warp_exclusive_scan:
    case Collective::warp_broadcast:
    case Collective::warp_sum_groups:
    case Collective::warp_sum_into:
    case Collective::warp_vote:
    case Collective::sum_terms:
    case Collective::ring_fetch: return false;
    default: return true;
  }
}

/// In lockstep, lanes that are not here can't come. The node's barrier needs the whole wave.
RESIDE_DEVICE void expect_together(Collective kind, Site site) {
  const u32 apart = arch::thread_apart(needs_node_barrier(kind));
  if (RESIDE_UNLIKELY(apart != 0)) fail(Cause::split_wave, site, apart - 1);
}

RESIDE_DEVICE void meet_or_leave(u32 tag, Site site) {
  leave_if(meet_warp(tag, site), meeting(site), site);
}

/// Where lanes take turns, the check is made by the collective's first shuffle or barrier.
RESIDE_DEVICE void gather_warp(Collective kind, usize bytes, Site site) {
  RESIDE_NOTE(call = {kind, bytes, site});
  if constexpr (arch::in_lockstep()) {
    expect_together(kind, site);
  } else if constexpr (arch::kLanesTakeTurns) {
    arch::begin_collective(call_tag(site, kind, bytes), site, meet_or_leave);
  } else if (RESIDE_UNLIKELY(!arch::warp_is_whole())) {
    meet_or_leave(call_tag(site, kind, bytes), site);
  }
}

/// Begins a short collective. Where it is cheap, it checks all the same, to fault at once.
RESIDE_DEVICE void begin_short(Collective kind, Site site) {
  if constexpr (!arch::kBranchesAreSlow) gather_warp(kind, 4, site);
}

/// When a thread next reads its timer, counted in barriers, since the clock is too slow to read at
/// each. The stride doubles while barriers come quickly, so slow ones are not far apart.
struct Reminder {
  Timer timer;
  u32 barriers_left = 1;
  u32 stride = 1;
};

struct BarrierCheck {
  Reminder reminder;
  Trouble trouble;
};

/// The rare work after a barrier: noticing an absent thread, or looking at the deadline.
RESIDE_COLD BarrierCheck check_barrier(u32 absent, Reminder reminder) {
  constexpr u32 kLongestStride = 128;
  if (absent != 0) return {reminder, {Trouble::absent_thread, absent - 1}};
  Trouble trouble;
  reminder.stride = lesser(2 * reminder.stride, kLongestStride);
  if (reminder.timer.due()) {
    [[maybe_unused]] const arch::Rejoin rejoin;

    if (arch::thread_index() % kLanes == 0) trouble.kind = find_trouble(Activity::running);
    reminder.timer.restart();
    reminder.stride = 1;
  }
  reminder.barriers_left = reminder.stride;
  return {reminder, trouble};
}

/// One thread's handle on its node's barrier, for the length of a task.
class NodeBarrier {
 public:
  RESIDE_DEVICE NodeBarrier() : exchanges_(node_exchanges()) {}

  /// Where to leave values for the other threads, before the next barrier.
  template <class T>
  RESIDE_DEVICE T* slots() const {
    return reinterpret_cast<T*>(exchange().slots);
  }

  RESIDE_DEVICE Timer& timer() { return reminder_.timer; }

  /// How many barriers the task has passed.
  RESIDE_DEVICE u32 passed() const { return passed_; }

  /// The barrier, and then `read()`, which comes before the checks so that they overlap with it.
  /// Callers: as after gather_warp.
  template <class Read>
  RESIDE_DEVICE auto sync_and_read(Read read, Site site) {
    arch::sync_node();
    const u32 absent = arch::peek(exchange().absent);
    auto result = read();
    check_after_barrier(absent, site);
    return result;
  }

  /// The barrier that ends a collective, when some threads have waited for other nodes since the
  /// one that began it. It only has to notice that they gave up.
  template <class Read>
  RESIDE_DEVICE auto rejoin_and_read(Read read, Site site) {
    arch::sync_node();
    const u32 absent = arch::peek(exchange().absent);
    auto result = read();
    flip();
    if (RESIDE_UNLIKELY(absent != 0)) {
      // A use of the result in here keeps the compiler from putting its loads behind the branch.
      *slots<decltype(result)>() = result;
      give_up({Trouble::absent_thread, absent - 1}, WaitInfo{}, site);
    }
    return result;
  }

  /// The barrier, and then `act()` on every thread, even if one turns out to be absent.
  template <class Act>
  RESIDE_DEVICE void sync(Act act, Site site) {
    arch::sync_node();
    act();
    check_after_barrier(arch::peek(exchange().absent), site);
  }

  RESIDE_DEVICE void rejoin(Site site) {
    rejoin_and_read([] { return Nothing{}; }, site);
  }

  /// Says that this thread takes part in no further collective.
  RESIDE_DEVICE void retire(u32 thread) const {
    gather_warp(Collective::end, 0, Site("", 0));
    if (thread % kLanes == 0) atomic<kStore, kRelaxed, Scope::node>(&exchange().absent, thread + 1);
  }

 private:
  struct Nothing {};

  RESIDE_DEVICE Exchange& exchange() const {
    return *static_cast<Exchange*>(
        __builtin_assume_aligned(reinterpret_cast<u8*>(&*exchanges_) + offset_, alignof(Exchange)));
  }
  RESIDE_DEVICE void flip() {
    offset_ ^= sizeof(Exchange);
    ++passed_;
  }

  RESIDE_DEVICE void check_after_barrier(u32 absent, Site site) {
    flip();
    if (RESIDE_UNLIKELY((absent != 0) | (--reminder_.barriers_left == 0))) {
      const BarrierCheck checked = check_barrier(absent, reminder_);
      leave_if(checked.trouble, WaitInfo{}, site);
      reminder_ = checked.reminder;
    }
  }

  Pinned<Array<Exchange, 2>> exchanges_;
  u32 offset_ = 0;
  u32 passed_ = 0;
  Reminder reminder_;
};

/// Callers: every thread, after it has retired from the node's barrier. A thread that is still in a
/// collective leaves at the first barrier here, and the second waits for it to do so.
RESIDE_DEVICE void end_task(u32 thread) {
  Watch& watch = node_watch();
  arch::sync_node();
  if (thread == 0) {
    const bool late = arch::now_ns() - watch.start_ns > watch.deadline_ns;
    if (RESIDE_UNLIKELY(atomic<kLoad, kRelaxed, Scope::node>(&watch.failed) != 0))
      give_up({Trouble::stopping}, WaitInfo{}, Site("", 0));
    if (RESIDE_UNLIKELY(late)) look_around(WaitInfo{}, Site("", 0));
  }
  arch::sync_node();
  const u32 leaving = arch::peek(watch.leaving);
  if ((leaving | watch.uneven) == 0) return;
  if (leaving == 0) fail(Cause::uneven_barriers, Site("", 0));
  exit_node();
  arch::exit_thread();
}

}  // namespace reside::detail
