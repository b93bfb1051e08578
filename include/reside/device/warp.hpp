// Collectives over the 32 lanes of a warp.
#pragma once

#include <reside/device/fault.hpp>
#include <reside/device/operators.hpp>

namespace reside {
namespace detail {

template <class T>
RESIDE_DEVICE T shuffle(T value, u32 lane) {
  static_assert(sizeof(T) % 4 == 0 && sizeof(T) <= kMaxCollectiveBytes,
                "a collective's value has 4 to 32 bytes, in multiples of 4");
  return arch::shuffle(value, lane);
}

/// The butterfly's steps from distance `from` down to `to`.
template <class T, class Op>
RESIDE_DEVICE T butterfly(T value, Op op, u32 lane, u32 from, u32 to = 1) {
  RESIDE_UNROLL
  for (u32 distance = from; distance >= to; distance /= 2)
    value = op(value, shuffle(value, lane ^ distance));
  return value;
}

/// The scan's steps at distances below `limit`.
template <class T, class Op>
RESIDE_DEVICE T scan_lanes(T value, Op op, u32 lane, u32 limit = kLanes) {
  RESIDE_UNROLL
  for (u32 distance = 1; distance < limit; distance *= 2) {
    const T below = shuffle(value, lane - distance);
    if (lane >= distance) value = op(below, value);
  }
  return value;
}

}  // namespace detail

/// Callers: all 32 lanes of the warp, at the same call.
/// Ordering: none for memory, except in sync.
/// Deadline: lanes that skip a call wait for the rest at their next node collective or at the end
/// of the task, and record a fault there.
class Warp : public detail::NamedCollectives<Warp> {
 public:
  using NamedCollectives::exclusive_scan;

  RESIDE_DEVICE unsigned index() const { return thread_ / detail::kLanes; }
  RESIDE_DEVICE unsigned lane() const { return thread_ % detail::kLanes; }

  /// What any lane wrote before it is visible to every lane after it.
  RESIDE_DEVICE void sync() const { detail::arch::sync_warp(); }

  /// Lane i combines with lane i xor 16, then 8, 4, 2, 1. `op` must be commutative.
  template <class T, class Op>
  RESIDE_DEVICE T reduce(T value, Op op, Site /*site*/ = Site()) const {
    return detail::settle<Op, true>(detail::butterfly(value, op, lane(), detail::kLanes / 2));
  }

  /// For d = 1, 2, 4, 8, 16: lane i >= d becomes op(lane i - d, lane i).
  template <class T, class Op>
  RESIDE_DEVICE T inclusive_scan(T value, Op op, Site /*site*/ = Site()) const {
    return detail::settle<Op, false>(detail::scan_lanes(value, op, lane()));
  }

  /// The inclusive value of the lane below; lane 0 takes `identity`.
  template <class T, class Op>
  RESIDE_DEVICE T exclusive_scan(T value, Op op, T identity, Site /*site*/ = Site()) const {
    const T below = detail::shuffle(inclusive_scan(value, op), lane() - 1);
    return lane() == 0 ? identity : below;
  }

  /// The value that lane `from` gave. Each lane may name a different one.
  template <class T>
  RESIDE_DEVICE T broadcast(T value, unsigned from, Site site = Site()) const {
    if (from >= detail::kLanes)
      detail::fail(detail::Cause::bad_argument, site, from, detail::kLanes);
    return detail::shuffle(value, from);
  }

 private:
  friend class Node;
  RESIDE_DEVICE explicit Warp(unsigned thread) : thread_(thread) {}

  unsigned thread_;
};

}  // namespace reside
