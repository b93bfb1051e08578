// The bounded wait from which every other one is built.
#pragma once

#include <reside/device/trace.hpp>

namespace reside::detail {

/// One thread's reminder to call look_around every few milliseconds. It lasts as long as the
/// task, so an endless loop of short waits meets the deadline just as one long wait does.
class Timer {
 public:
  RESIDE_DEVICE Timer() : next_(arch::ticks() + kPeriod) { arch::pass<Landmark::timer_begins>(); }

  /// A caller that gets true must look at the deadline.
  RESIDE_DEVICE bool due() const {
    arch::pass<Landmark::timer_repeats>();
    // Unsigned, so that a clock that has wrapped makes the reminder late by one period at most.
    return next_ - arch::ticks() > kPeriod;
  }
  RESIDE_DEVICE void restart() { next_ = arch::ticks() + kPeriod; }

  /// `describe()` gives the WaitInfo that a fault would report. It is not called on the fast path.
  /// Returns whether the wait goes on.
  template <class Describe>
  RESIDE_DEVICE bool check(Describe describe, Site site) {
    if (RESIDE_UNLIKELY(due())) {
      look_around(describe(), site);
      restart();
    }
    return true;
  }

  /// For a call that may never have to wait. In a loop of such calls, other threads must still get
  /// their turn, and the deadline must still be met.
  RESIDE_DEVICE void yield(Site site) {
    arch::pause();
    check([] { return WaitInfo{}; }, site);
  }

 private:
  static constexpr u32 kPeriod = 1U << 23;
  u32 next_;
};

/// A Timer for a wait within a cold function. Trouble ends the wait, and the thread stays.
struct ColdTimer : Timer {
  template <class Describe>
  RESIDE_DEVICE bool check(Describe describe, Site /*site*/) {
    if (due()) {
      trouble.kind = find_trouble(describe().activity);
      restart();
    }
    return trouble.kind == Trouble::none;
  }

  Trouble trouble;
};

/// Returns how many polls it took.
/// Lanes that leave a loop apart stay apart, and their next collective takes a microsecond to
/// gather them. So where lanes wait for different things, they can leave Together: one that is done
/// stays for a few polls more. It does go on after those, since the others may be waiting for it.
template <bool Together = false, class AnyTimer, class Ready, class Describe>
RESIDE_DEVICE u32 poll(AnyTimer& timer, Ready ready, Describe describe, Site site) {
  constexpr u32 kPollsPerCheck = 16;
  RESIDE_NOTE(wait_edges += 1);
  TraceSpan span;
  arch::pass<Landmark::wait_begins>();
  for (u32 polls = 0;;) {
    bool done = false;
    bool leaves = false;
    RESIDE_NO_UNROLL
    do {
      arch::pass<Landmark::wait_repeats>();
      if (polls != 0) arch::pause();
      if (!Together || !done) done = ready();
      if (!done) span.begin_wait(describe, site);
      leaves = Together ? arch::all_along(done) : done;
    } while ((++polls % kPollsPerCheck != 0) & !leaves);
    if (done) {
      RESIDE_NOTE(wait_edges += 1);
      return polls;
    }
    RESIDE_NOTE(wait = {describe(), site});
    if (!timer.check(describe, site)) return polls;
  }
}

/// For a wait whose first poll is meant to succeed. That one is quicker to leave than a loop.
template <class AnyTimer, class Ready, class Describe>
RESIDE_DEVICE u32 poll_expecting_ready(AnyTimer& timer, Ready ready, Describe describe, Site site) {
  return RESIDE_UNLIKELY(!ready()) ? 1 + poll(timer, ready, describe, site) : 1;
}

/// Learns how long to hold back the first poll of a recurring wait. Polls on a line slow the writes
/// to it, and a poll that just misses costs a whole trip to L2. Most such waits use two places in
/// turn, one nearer than the other, so each has its own delay.
class Pace {
 public:
  template <bool Together = false, class AnyTimer, class Ready, class Describe>
  RESIDE_DEVICE void wait(AnyTimer& timer, Ready ready, Describe describe, Site site) {
    TraceSpan span;
    span.begin_wait(describe, site);
    // Learning comes here, where there is time. Only a near miss lengthens a delay. A long wait
    // means uneven work, where the last node to arrive would pay for any delay in full.
    const u32 learnt =
        polls_ == 2 ? lesser(delay_ + kLonger, kLongest) : delay_ - lesser(delay_, kShorter);
    delay_ = next_delay_;
    next_delay_ = learnt;
    arch::delay(delay_);
    if constexpr (Together) {
      polls_ = poll<true>(timer, ready, describe, site);
    } else {
      polls_ = poll_expecting_ready(timer, ready, describe, site);
    }
  }

 private:
  // It settles where one wait in 17 just misses. Aiming much lower makes nodes wait out each
  // other's delays, which then all grow; the cap bounds that harm.
  static constexpr u32 kShorter = 2;
  static constexpr u32 kLonger = 32;
  static constexpr u32 kLongest = 1280;

  u32 delay_ = 0;
  u32 polls_ = 0;
  u32 next_delay_ = 0;
};

}  // namespace reside::detail
