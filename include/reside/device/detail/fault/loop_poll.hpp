// What the polls that the host adds to a program's PTX call. See src/compile/ptx/loop_polls.hpp.
#pragma once

#include <reside/device/detail/fault/fault.hpp>

#ifdef __CUDACC_RTC__
// NOLINTBEGIN(misc-definitions-in-headers): a program has one unit.

/// Returns a Trouble::Kind. It may be called every few microseconds, and mostly has nothing to do.
extern "C" __device__ __noinline__ __attribute__((used)) unsigned reside_poll_in_loop() {
  using namespace reside::detail;
  [[maybe_unused]] const arch::Rejoin rejoin;

  Watch& watch = node_watch();
  const u64 now = arch::now_ns();
  if (is_late(watch, now)) return Trouble::late;
  // A short task is spared the trip to the host.
  if ((now - watch.start_ns) >> kLookShift == 0) return Trouble::none;
  const u32 look = static_cast<u32>(now >> kLookShift);
  if ((atomic<kLoad, kRelaxed, reside::Scope::node>(&watch.last_look) == look) &
      (atomic<kLoad, kRelaxed, reside::Scope::node>(&watch.leaving) == 0)) {
    return Trouble::none;
  }
  return find_stop(look, Activity::running);
}

extern "C" __device__ __noinline__ __attribute__((used)) void reside_leave_loop(unsigned trouble,
                                                                                const char* file,
                                                                                unsigned line) {
  using namespace reside::detail;
  leave_after_trouble({static_cast<Trouble::Kind>(trouble)},
                      looping(node_watch().ticket, arch::thread_index()), reside::Site(file, line));
}

// NOLINTEND(misc-definitions-in-headers)
#endif
