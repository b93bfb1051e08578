// Barriers that count arrivals.
//
// The arrivals of a phase add exactly 2^16 to a counter, because the first member adds more than
// the rest. So the upper half is the phase, a member can read it at any time before it arrives,
// and the counter can wrap or serve another number of members next, with no reset.
#pragma once

#include <reside/detail/abi/grid_state.hpp>
#include <reside/device/detail/sync/wait.hpp>

namespace reside::detail {

constexpr u32 kPhaseUnit = 1U << 16;

RESIDE_DEVICE u32 arrival_weight(u32 rank, u32 count) {
  return rank == 0 ? kPhaseUnit - (count - 1) : 1;
}
RESIDE_DEVICE bool same_phase(u32 a, u32 b) { return (a ^ b) < kPhaseUnit; }

/// Whether the counter has left the phase that `phase` is in. It acquires only then.
RESIDE_DEVICE bool has_left(const u32* counter, u32 phase) {
  const bool left = !same_phase(atomic<kLoad, kBeginAcquire, Scope::device>(counter), phase);
  fence<kAcquire, Scope::device>(left);
  return left;
}

/// Every member adds to one counter and polls it.
struct FlatCounter {
  static constexpr u32 kThreads = arch::kPollingLanes;
  using State = Line;

  RESIDE_DEVICE void open(State& state, u32 rank, u32 count) {
    counter = &state.word;
    phase = atomic<kLoad, kAcquire, Scope::device>(counter);
    weight = arrival_weight(rank, count);
  }

  RESIDE_DEVICE void arrive(u32 thread) const {
    if (thread == 0) atomic<kAdd, kRelease, Scope::device>(counter, weight);
  }

  template <class AnyTimer, class Describe>
  RESIDE_DEVICE void wait(u32 /*thread*/, AnyTimer& timer, Describe describe, Site site) {
    pace.wait(timer, [&] { return has_left(counter, phase); }, describe, site);
    phase += kPhaseUnit;
  }

  u32* counter;
  u32 phase;
  u32 weight;
  Pace pace;
};

}  // namespace reside::detail
