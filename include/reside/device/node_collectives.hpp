// Reduce and scan over a node, in one barrier each. docs/same-bits.md gives the order.
#pragma once

#include <reside/device/node_barrier.hpp>
#include <reside/device/warp.hpp>

namespace reside::detail {

/// Up to this many warps, each thread combines the warps' results itself, with no more shuffles.
constexpr u32 kFewWarps = 8;

/// What the butterfly gives lane `first` after its steps from distance Span / 2 down to Stride,
/// where only lanes below `count` hold a value. Leaving out the rest equals padding with the
/// identity.
template <u32 Stride, u32 Span, class Load, class Op>
RESIDE_DEVICE auto fold_strided(Load load, Op op, u32 first, u32 count) {
  if constexpr (Stride == Span) {
    return load(first);
  } else {
    const auto low = fold_strided<Stride * 2, Span>(load, op, first, count);
    if (first + Stride >= count) return low;
    return op(low, fold_strided<Stride * 2, Span>(load, op, first + Stride, count));
  }
}

/// What a warp scan of `values` gives lane `last`, for last < Width.
template <u32 Width, class T, class Op>
RESIDE_DEVICE T fold_backward(const T* values, Op op, u32 last) {
  if constexpr (Width == 1) {
    return values[last];
  } else {
    const bool both = last >= Width / 2;
    const T near = fold_backward<Width / 2>(values, op, last);
    const T far = fold_backward<Width / 2>(values, op, both ? last - Width / 2 : last);
    return both ? op(far, near) : near;
  }
}

/// The partners for two steps of the butterfly, at distances 2d and d, for the latency of one.
template <class T>
RESIDE_DEVICE Array<T, 3> partners(T value, u32 lane, u32 d) {
  return {shuffle(value, lane ^ (2 * d)), shuffle(value, lane ^ d), shuffle(value, lane ^ (3 * d))};
}

template <class T, class Op>
RESIDE_DEVICE T reduce_node(NodeBarrier& barrier, u32 thread, T value, Op op, Site site) {
  const u32 lane = thread % kLanes;
  const u32 warp = thread / kLanes;
  const u32 warps = warps_per_node();
  T* slots = barrier.slots<T>();
  if (sizeof(T) == 4 && warps <= kFewWarps) {
    // Latency rules here, so the butterfly's last step rides on the trip through shared memory.
    const auto join = [&](Array<T, 3> others) { value = op(op(value, others[0]), op(others[1], others[2])); };
    const auto first = partners(value, lane, 8);
    const bool due = barrier.timer().due();
    join(first);
    const auto last = partners(value, lane, 2);
    barrier.gather_warp(due, site);
    join(last);
    if (lane < 2) slots[2 * warp + lane] = value;
    const auto load = [&](u32 w) { return op(slots[2 * w], slots[2 * w + 1]); };
    return barrier.sync_and_read([&] { return fold_strided<1, kFewWarps>(load, op, 0, warps); }, site);
  }
  value = butterfly(value, op, lane, kLanes / 2, 2);
  const T last = shuffle(value, lane ^ 1);
  barrier.gather_warp(site);
  if (lane == 0) slots[warp] = op(value, last);
  const auto load = [&](u32 w) { return slots[w]; };
  if (warps <= kFewWarps) {
    return barrier.sync_and_read([&] { return fold_strided<1, kFewWarps>(load, op, 0, warps); }, site);
  }
  value = barrier.sync_and_read(
      [&] { return fold_strided<kFewWarps, kMaxWarps>(load, op, lane % kFewWarps, warps); }, site);
  return butterfly(value, op, lane, kFewWarps / 2);
}

template <class T>
struct Scanned {
  T inclusive;
  T before_warp;  ///< The scanned total of the warps below; meaningless in warp 0.
};

template <class T, class Op>
RESIDE_DEVICE Scanned<T> scan_node(NodeBarrier& barrier, u32 thread, T value, Op op, Site site) {
  const u32 lane = thread % kLanes;
  const u32 warp = thread / kLanes;
  const u32 warps = warps_per_node();
  const u32 below = warp == 0 ? 0 : warp - 1;
  T* slots = barrier.slots<T>();
  value = scan_lanes(value, op, lane, kLanes / 2);
  const T far = shuffle(value, lane - kLanes / 2);
  barrier.gather_warp(site);
  if (lane >= kLanes / 2) value = op(far, value);
  if (lane == kLanes - 1) slots[warp] = value;
  T before;
  if (warps <= kFewWarps) {
    before =
        barrier.sync_and_read([&] { return fold_backward<kFewWarps>(slots, op, below); }, site);
  } else {
    const T total = barrier.sync_and_read([&] { return slots[lesser(lane, warps - 1)]; }, site);
    before = shuffle(scan_lanes(total, op, lane), below);
  }
  return {warp == 0 ? value : op(before, value), before};
}

}  // namespace reside::detail
