// Combining one value from each node, in an order that depends only on the number of nodes.
// Every warp does so for itself, after a grid barrier has published the values.
#pragma once

#include <reside/device/warp.hpp>

namespace reside::detail {

/// Lane i combines values i, i + 32, ... in turn; then the lanes are reduced as a warp.
template <class T, class Op>
RESIDE_DEVICE T reduce_values(const T* values, u32 count, Op op, u32 lane) {
  T own = values[lesser(lane, count - 1)];
  for (u32 i = lane + kLanes; i < count; i += kLanes) own = op(own, values[i]);
  RESIDE_UNROLL
  for (u32 distance = kLanes / 2; distance > 0; distance /= 2) {
    const T other = shuffle(own, lane ^ distance);
    if ((lane | distance) < count) own = op(own, other);
  }
  return shuffle(own, 0);
}

/// The scanned total of values 0 to `last`: each 32 are scanned as a warp, and joined in turn.
template <class T, class Op>
RESIDE_DEVICE T scan_values(const T* values, u32 last, Op op, u32 lane) {
  const auto chunk = [&](u32 first) {
    return shuffle(scan_lanes(values[lesser(first + lane, last)], op, lane),
                   lesser(last - first, kLanes - 1));
  };
  T total = chunk(0);
  for (u32 first = kLanes; first <= last; first += kLanes) total = op(total, chunk(first));
  return total;
}

}  // namespace reside::detail
