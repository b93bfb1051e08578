// How the arguments that don't fit a Call reach a node. queue.hpp states the protocol.
#pragma once

#include <reside/device/detail/loop/queue_sample.hpp>

namespace reside::detail {

/// As many as the program's longest task has. A program that has none pays nothing for them.
template <u32 Words>
struct ExtraWords {
  /// Callers: the polling lanes, here and in `post_extra`. All loads start before the first store,
  /// so that they take one trip.
  template <Scope From>
  RESIDE_DEVICE void fetch_extra(const u64* from, u32 lane) {
    constexpr u32 kEach = (Words + arch::kPollingLanes - 1) / arch::kPollingLanes;
    u64 own[kEach];
    RESIDE_UNROLL
    for (u32 i = 0; i < kEach; ++i)
      own[i] = atomic<kLoad, kRelaxed, From>(from + lesser(place(lane, i), Words - 1));
    RESIDE_UNROLL
    for (u32 i = 0; i < kEach; ++i) {
      if (place(lane, i) < Words) extra[place(lane, i)] = own[i];
    }
  }

  /// The post that follows publishes them.
  RESIDE_DEVICE void post_extra(u64* to, u32 lane) const {
    for (u32 i = lane; i < Words; i += arch::kPollingLanes)
      atomic<kStore, kRelaxed, Scope::device>(to + i, extra[i]);
    sync_pollers();
    fence<kAcqRel, Scope::device>();
  }

  /// Callers: thread 0. A kernel's argument stays out of local memory only if the indices are
  /// constants.
  RESIDE_DEVICE void copy_extra(const u64* from) {
    RESIDE_UNROLL
    for (u32 i = 0; i < Words; ++i) extra[i] = from[i];
  }

  static RESIDE_DEVICE u32 place(u32 lane, u32 i) { return lane + i * arch::kPollingLanes; }

  u64 extra[Words];
};

template <>
struct ExtraWords<0> {
  static constexpr const u64* extra = nullptr;
};

}  // namespace reside::detail
