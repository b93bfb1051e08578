// Collectives over the 32 lanes of a warp.
#pragma once

#include <reside/device/node_barrier.hpp>
#include <reside/device/operators.hpp>

namespace reside {
namespace detail {

struct Access;

template <class T>
RESIDE_DEVICE T shuffle(T value, u32 lane) {
  static_assert(sizeof(T) % 4 == 0 && sizeof(T) <= kMaxCollectiveBytes,
                "a collective's value has 4 to 32 bytes, in multiples of 4");
  return arch::shuffle(value, lane);
}

/// The butterfly's steps from distance `from` down to 1.
template <class T, class Op>
RESIDE_DEVICE T butterfly(T value, Op op, u32 lane, u32 from) {
  RESIDE_UNROLL
  for (u32 distance = from; distance > 0; distance /= 2)
    value = op(value, shuffle(value, lane ^ distance));
  return value;
}

/// The scan's steps from distance `from` up.
template <class T, class Op>
RESIDE_DEVICE T scan_lanes(T value, Op op, u32 lane, u32 from = 1) {
  RESIDE_UNROLL
  for (u32 distance = from; distance < kLanes; distance *= 2) {
    const T below = shuffle(value, lane - distance);
    if (lane >= distance) value = op(below, value);
  }
  return value;
}

}  // namespace detail

/// Callers: all 32 lanes of the warp, at the same call.
/// Ordering: none for memory, except in sync.
/// Deadline: a lane that skips the call is a fault that names the line. The calls don't look at
/// the deadline themselves, so a loop with no other wait in it is an endless loop like any other.
class Warp : public detail::NamedCollectives<Warp> {
 public:
  using NamedCollectives::exclusive_scan;

  RESIDE_DEVICE unsigned index() const { return thread_ / detail::kLanes; }
  RESIDE_DEVICE unsigned lane() const { return thread_ % detail::kLanes; }

  /// What any lane wrote before it is visible to every lane after it.
  RESIDE_DEVICE void sync(Site site = Site()) const {
    detail::gather_warp(detail::Collective::warp_sync, 0, site);
    detail::arch::sync_warp();
  }

  /// Lane i combines with lane i xor 16, then 8, 4, 2, 1. `op` must be commutative.
  template <class T, class Op>
  RESIDE_DEVICE T reduce(T value, Op op, Site site = Site()) const {
    detail::gather_warp(detail::Collective::warp_reduce, sizeof(T), site);
    return detail::settle<Op, true>(detail::butterfly(value, op, lane(), detail::kLanes / 2));
  }

  /// For d = 1, 2, 4, 8, 16: lane i >= d becomes op(lane i - d, lane i).
  template <class T, class Op>
  RESIDE_DEVICE T inclusive_scan(T value, Op op, Site site = Site()) const {
    detail::gather_warp(detail::Collective::warp_scan, sizeof(T), site);
    return detail::settle<Op, false>(detail::scan_lanes(value, op, lane()));
  }

  /// The inclusive value of the lane below; lane 0 takes `identity`.
  template <class T, class Op>
  RESIDE_DEVICE T exclusive_scan(T value, Op op, T identity, Site site = Site()) const {
    detail::gather_warp(detail::Collective::warp_exclusive_scan, sizeof(T), site);
    const T below = detail::settle<Op, false>(
        detail::shuffle(detail::scan_lanes(value, op, lane()), lane() - 1));
    return lane() == 0 ? identity : below;
  }

  /// The value that lane `from` gave. Each lane may name a different one.
  template <class T>
  RESIDE_DEVICE T broadcast(T value, unsigned from, Site site = Site()) const {
    if (from >= detail::kLanes)
      detail::fail(detail::Cause::bad_argument, site, from, detail::kLanes);
    detail::gather_warp(detail::Collective::warp_broadcast, sizeof(T), site);
    return detail::shuffle(value, from);
  }

 private:
  friend class Node;
  friend struct detail::Access;
  RESIDE_DEVICE explicit Warp(unsigned thread) : thread_(thread) {}

  unsigned thread_;
};

}  // namespace reside
