// The lanes of an AMD GPU's wave take one branch at a time, and those that leave a loop wait there
// for the rest. So no lane may wait for another of its wave.
#pragma once

#include <reside/device/arch/hip/threads.hpp>

namespace reside::detail::arch {

RESIDE_DEVICE constexpr bool in_lockstep() { return true; }

/// False for the idle half of a wave that holds one warp.
RESIDE_DEVICE bool is_thread() { return wave_lane() < kWaveThreads; }

/// A bit for each lane of this wave that is a thread.
RESIDE_DEVICE u64 wave_threads() {
  const u32 count = lesser(kWaveThreads, thread_count() - wave_index() * kWaveThreads);
  return ~u64{0} >> (64 - count);
}

/// 1 + the thread in the first of these lanes, or 0 if there is none.
RESIDE_DEVICE u32 first_thread(u64 lanes) {
  return lanes == 0 ? 0 : 1 + wave_index() * kWaveThreads + trailing_zeros(lanes);
}

/// 1 + a thread of this warp, or of this wave, that is in another branch. Otherwise 0.
RESIDE_DEVICE u32 thread_apart(bool in_wave) {
  const u64 wanted = in_wave ? wave_threads() : u64{~0U} << warp_start();
  return first_thread(wanted & ~wave_ballot(true));
}

/// 1 + another thread of this wave that is at this instruction. Otherwise 0.
RESIDE_DEVICE u32 thread_beside() {
  return first_thread(wave_ballot(true) & ~(u64{1} << wave_lane()));
}

/// Summed over the callers, how many threads their exit_thread will end.
RESIDE_DEVICE u32 exiting_threads() {
  return wave_lane() == trailing_zeros(wave_ballot(true)) ? __builtin_popcountll(wave_threads())
                                                          : 0;
}

/// Calls `act()` for one caller of the wave after another.
template <class Act>
RESIDE_DEVICE void in_turn(Act act) {
  // All lanes make every round, so the compiler has no exit from the loop to move `act` behind.
  RESIDE_NO_UNROLL
  for (u64 waiting = wave_ballot(true); waiting != 0; waiting &= waiting - 1) {
    if (wave_lane() == trailing_zeros(waiting)) act();
    sync_warp();
  }
}

}  // namespace reside::detail::arch
