// Barriers that count arrivals. One thread of each node runs them, between two node barriers.
//
// The arrivals of a phase add exactly 2^16 to a counter, because the first member adds more than
// the rest. So the upper half is the phase, a member can read it at any time before it arrives,
// and the counter can wrap or serve another number of members next, with no reset.
#pragma once

#include <reside/device/grid_state.hpp>
#include <reside/device/wait.hpp>

namespace reside::detail {

constexpr u32 kPhaseUnit = 1U << 16;

RESIDE_DEVICE u32 arrival_weight(u32 rank, u32 count) {
  return rank == 0 ? kPhaseUnit - (count - 1) : 1;
}
RESIDE_DEVICE bool same_phase(u32 a, u32 b) { return (a ^ b) < kPhaseUnit; }

/// One member's end of a counter.
struct PhaseWatcher {
  RESIDE_DEVICE void open(const u32* word) {
    counter = word;
    phase = DeviceScope::load_acquire(word);
    pace = Pace{};
  }

  template <class Describe>
  RESIDE_DEVICE void wait(Timer& timer, Describe describe, Site site) {
    const u32* word = arch::in_device_memory(counter);
    const u32 current = phase;
    phase = current + kPhaseUnit;
    pace.wait(
        timer, [&] { return !same_phase(DeviceScope::load_acquire(word), current); }, describe,
        site);
  }

  const u32* counter;
  u32 phase;
  Pace pace;
};

/// Every member adds to one counter and polls it.
struct FlatCounter : PhaseWatcher {
  static constexpr u32 kThreads = 1;
  using State = Line;

  RESIDE_DEVICE void open(State& state, u32 rank, u32 count) {
    PhaseWatcher::open(&state.word);
    word = &state.word;
    weight = arrival_weight(rank, count);
  }

  RESIDE_DEVICE void arrive() const {
    DeviceScope::add_release(arch::in_device_memory(word), weight);
  }

  u32* word;
  u32 weight;
};

}  // namespace reside::detail
