// Reduce and scan over a node, in one barrier each. docs/reference/same-bits.md gives the order.
#pragma once

#include <reside/device/detail/collectives/node_barrier.hpp>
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

/// What a warp scan gives the lane whose value is at `last`, from the Width values that end there.
template <u32 Width, class T, class Op>
RESIDE_DEVICE T fold_backward(const T* last, Op op) {
  if constexpr (Width == 1) {
    return *last;
  } else {
    return op(fold_backward<Width / 2>(last - Width / 2, op), fold_backward<Width / 2>(last, op));
  }
}

template <class T>
RESIDE_DEVICE Array<T, kFewWarps> load_few(const T* first) {
  Array<T, kFewWarps> values;
  RESIDE_UNROLL
  for (u32 i = 0; i < kFewWarps; ++i) values[i] = first[i];
  return values;
}

/// Whether a reduce or scan of T takes the short way: see node_barrier.hpp.
template <class T>
RESIDE_DEVICE bool is_short() {
  return !arch::kLanesTakeTurns && sizeof(T) == 4 && warps_per_node() <= kFewWarps;
}

/// Two steps of the butterfly, at distances 2d and d, for the latency of little more than one.
template <class T, class Op>
RESIDE_DEVICE T double_butterfly_step(T value, Op op, u32 lane, u32 d) {
  const T far = shuffle(value, lane ^ (2 * d));
  const T near = shuffle(value, lane ^ d);
  const T both = shuffle(value, lane ^ (3 * d));
  return op(op(value, far), op(near, both));
}

/// The same for the scan's steps at distances d and 2d.
template <class T, class Op>
RESIDE_DEVICE T double_scan_step(T value, Op op, u32 lane, u32 d) {
  T far = shuffle(value, lane - 2 * d);
  const T both = shuffle(value, lane - 3 * d);
  const T near = shuffle(value, lane - d);
  if (lane >= 3 * d) far = op(both, far);
  if (lane >= d) value = op(near, value);
  return lane >= 2 * d ? op(far, value) : value;
}

/// The first half of a reduce: leaves the warp's result in its slot.
template <class T, class Op>
RESIDE_DEVICE const T* reduce_into_slots(NodeBarrier& barrier, u32 thread, T value, Op op,
                                         Site site) {
  require_collective_size<T>();
  const u32 lane = thread % kLanes;
  if (is_short<T>()) {
    begin_short(Collective::reduce, site);
    value = butterfly(double_butterfly_step(double_butterfly_step(value, op, lane, 8), op, lane, 2),
                      op, lane, 1);
  } else {
    gather_warp(Collective::reduce, sizeof(T), site);
    value = butterfly(value, op, lane, kLanes / 2);
  }
  T* slots = barrier.slots<T>();
  if (lane == 0) slots[thread / kLanes] = value;
  return slots;
}

/// The second half, after the barrier. Callers: a whole warp.
template <class T, class Op>
RESIDE_DEVICE T reduce_slots(const T* slots, Op op, u32 lane) {
  const u32 warps = warps_per_node();
  const auto load = [&](u32 warp) { return slots[warp]; };
  if (warps <= kFewWarps) return fold_strided<1, kFewWarps>(load, op, 0, warps);
  return butterfly(fold_strided<kFewWarps, kMaxWarps>(load, op, lane % kFewWarps, warps), op, lane,
                   kFewWarps / 2);
}

template <class T, class Op>
RESIDE_DEVICE T reduce_node(NodeBarrier& barrier, u32 thread, T value, Op op, Site site) {
  const T* slots = reduce_into_slots(barrier, thread, value, op, site);
  if (!is_short<T>())
    return barrier.sync_and_read([&] { return reduce_slots(slots, op, thread % kLanes); }, site);
  // The type tells the compiler that it may load 16 bytes at a time.
  struct alignas(16) Few : Array<T, kFewWarps> {};
  const Few values =
      barrier.sync_and_read([&] { return *reinterpret_cast<const Few*>(slots); }, site);
  return fold_strided<1, kFewWarps>([&](u32 warp) { return values[warp]; }, op, 0,
                                    warps_per_node());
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
  if constexpr (kOneOf<Op, Sum, Min, Max>) {
    if (is_short<T>()) {
      begin_short(Collective::scan, site);
      value = double_scan_step(value, op, lane, 1);
      // The totals follow kFewWarps identities, so every warp folds as many values, with no branch.
      // Between the shuffles, this store takes no time.
      T* slots = barrier.slots<T>();
      if (thread < kFewWarps) slots[thread] = Op::identity(value);
      value = scan_lanes(double_scan_step(value, op, lane, 4), op, lane, kLanes / 2);
      if (lane == kLanes - 1) slots[kFewWarps + warp] = value;
      auto totals = barrier.sync_and_read([&] { return load_few(slots + warp); }, site);
      totals[0] = Op::identity(value);
      const T before = fold_backward<kFewWarps>(&totals[kFewWarps - 1], op);
      // Adding the identity would flush thread 0's value, which the order only moves.
      if constexpr (kFlushes)
        return {settle<Op, false>(warp == 0 ? value : op(before, value)), before};
      return {settle<Op, true>(op(before, value)), before};
    }
  }
  gather_warp(Collective::scan, sizeof(T), site);
  value = scan_lanes(value, op, lane);
  T* slots = barrier.slots<T>();
  if (lane == kLanes - 1) slots[warp] = value;
  const T total =
      barrier.sync_and_read([&] { return slots[lesser(lane, warps_per_node() - 1)]; }, site);
  const T before = shuffle(scan_lanes(total, op, lane), warp - 1);
  return {settle<Op, false>(warp == 0 ? value : op(before, value)), before};
}

}  // namespace reside::detail
