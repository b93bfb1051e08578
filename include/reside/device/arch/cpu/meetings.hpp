// Barriers and shuffles on the CPU. Each costs a switch to every thread's fiber, so a collective
// makes as few as it can: `begin_collective` makes none, and `across_lanes` stands for any number
// of shuffles.
#pragma once

#include <reside/device/arch/cpu/services.hpp>

namespace reside::detail::arch {

constexpr bool kLanesTakeTurns = true;

/// The thread's next meeting calls `if_apart` first, unless all 32 lanes come to it with this tag.
inline void begin_collective(u32 tag, Site site, void (*if_apart)(u32, Site)) {
  reside_services.current()->call = {tag, site, if_apart};
}

/// Only a meeting can tell, so nothing calls this.
bool warp_is_whole();

RESIDE_COLD void settle_apart(CpuThread& self) {
  const CpuCall call = self.call;
  self.call.tag = 0;
  call.if_apart(call.tag, call.site);
}

inline void meet(CpuMeeting kind) {
  CpuThread& self = *reside_services.current();
  while (RESIDE_UNLIKELY(reside_services.meet(self, kind) == CpuMet::apart)) settle_apart(self);
}

inline void sync_warp() { meet(CpuMeeting::warp); }
inline void sync_node() { meet(CpuMeeting::node); }

/// Leaves a value for the warp and meets it. `all` is valid until the exchange after next.
template <class T>
CpuMet exchange(CpuThread& self, CpuMeeting kind, T value, const T*& all) {
  for (;;) {
    T* values = reinterpret_cast<T*>(self.lanes + self.lanes_set * kCpuLaneSetBytes);
    values[self.thread % kLanes] = value;
    const CpuMet met = reside_services.meet(self, kind);
    if (RESIDE_UNLIKELY(met == CpuMet::apart)) {
      settle_apart(self);
      continue;
    }
    self.lanes_set ^= 1;
    all = values;
    return met;
  }
}

template <class T>
const T* values_of_lanes(T value) {
  const T* all = nullptr;
  exchange(*reside_services.current(), CpuMeeting::exchange, value, all);
  return all;
}

template <class T>
T shuffle(T value, u32 lane) {
  return values_of_lanes(value)[lane % kLanes];
}

inline u32 ballot(bool vote) {
  const u8* votes = values_of_lanes<u8>(vote ? 1 : 0);
  u32 mask = 0;
  for (u32 lane = 0; lane < kLanes; ++lane) mask |= (votes[lane] & 1U) << lane;
  return mask & *reside_services.current()->live_lanes;
}

/// Lane 0 calls `change(places)`, where `places[i]` points to the `value` of lane i, while the
/// others wait. If a lane has left after a fault, nothing is called.
template <class T, class Change>
void across_lanes(T& value, Change change) {
  CpuThread& self = *reside_services.current();
  T* const* places = nullptr;
  if (exchange(self, CpuMeeting::led, &value, places) != CpuMet::leads) return;
  change(places);
  reside_services.dismiss(self);
}

}  // namespace reside::detail::arch
