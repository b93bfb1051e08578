// The steps by which a warp's lanes combine their values. They are shuffles, or else, where lanes
// take turns, the same arithmetic done by one lane for all.
#pragma once

#include <reside/device/operators.hpp>

namespace reside::detail {

template <class T>
RESIDE_DEVICE void require_collective_size() {
  static_assert(sizeof(T) % 4 == 0 && sizeof(T) <= kMaxCollectiveBytes,
                "a collective's value has 4 to 32 bytes, in multiples of 4");
}

template <class T>
RESIDE_DEVICE T shuffle(T value, u32 lane) {
  require_collective_size<T>();
  return arch::shuffle(value, lane);
}

/// The values of several lanes.
template <class T, u32 N>
RESIDE_DEVICE Array<T, N> shuffle(T value, Array<u32, N> lanes) {
  require_collective_size<T>();
  Array<T, N> values;
  if constexpr (arch::kLanesTakeTurns) {
    const T* all = arch::values_of_lanes(value);
    for (u32 i = 0; i < N; ++i) values[i] = all[lanes[i]];
  } else {
    RESIDE_UNROLL
    for (u32 i = 0; i < N; ++i) values[i] = shuffle(value, lanes[i]);
  }
  return values;
}

/// An operator with state may differ from lane to lane, so each lane must apply its own.
template <class Op>
inline constexpr bool kOneLaneCombines = arch::kLanesTakeTurns && __is_empty(Op);

/// The butterfly's steps from distance `from` down to 1.
template <class T, class Op>
RESIDE_DEVICE T butterfly(T value, Op op, u32 lane, u32 from) {
  if constexpr (kOneLaneCombines<Op>) {
    arch::across_lanes(value, [&](T* const* all) {
      // As `op` is commutative, the lanes of a pair get the same, so the lower one stands for both.
      for (u32 first = 0; from != 0 && first < kLanes; first += 2 * from) {
        T* const* const group = all + first;
        for (u32 distance = from; distance > 0; distance /= 2)
          for (u32 i = 0; i < distance; ++i) *group[i] = op(*group[i], *group[i + distance]);
        for (u32 i = 1; i < 2 * from; ++i) *group[i] = *group[0];
      }
    });
  } else {
    RESIDE_UNROLL
    for (u32 distance = from; distance > 0; distance /= 2)
      value = op(value, shuffle(value, lane ^ distance));
  }
  return value;
}

/// The butterfly's step for two sums at the price of one: a lane goes on with `high` if it has the
/// bit `distance`, and with `low` if not.
template <class T>
RESIDE_DEVICE T split_step(T low, T high, u32 lane, u32 distance) {
  const bool up = (lane & distance) != 0;
  return Add::combine(up ? high : low, shuffle(up ? low : high, lane ^ distance));
}

template <class T>
struct LaneSum {
  T sum;
  u32 item;
};

/// The steps from Distance down, each of which halves the sums that a lane takes part in. Of lanes
/// that end with the same sum, all but one may name an item that doesn't exist.
template <u32 Distance, class T, u32 N>
RESIDE_DEVICE LaneSum<T> split_sums(Array<T, N> values, u32 lane) {
  if constexpr (Distance == 0) {
    return {values[0], 0};
  } else if constexpr (arch::kLanesTakeTurns) {
    return {butterfly(values, Sum{}, lane, Distance)[lesser(lane, N - 1)], lane};
  } else {
    Array<T, (N + 1) / 2> halved;
    RESIDE_UNROLL
    for (u32 i = 0; i < N; i += 2)
      halved[i / 2] = split_step(values[i], values[lesser(i + 1, N - 1)], lane, Distance);
    const LaneSum<T> rest = split_sums<Distance / 2>(halved, lane);
    return {rest.sum, 2 * rest.item + ((lane & Distance) != 0 ? 1 : 0)};
  }
}

/// As split_sums, for a power of two, with item i in the i-th of N groups of lanes.
template <u32 Distance, class T, u32 N>
RESIDE_DEVICE T spread_sums(Array<T, N> values, u32 lane) {
  if constexpr (N == 1) {
    return butterfly(values[0], Sum{}, lane, Distance);
  } else if constexpr (arch::kLanesTakeTurns) {
    return butterfly(values, Sum{}, lane, Distance)[lane * N / kLanes];
  } else {
    Array<T, N / 2> halved;
    RESIDE_UNROLL
    for (u32 i = 0; i < N / 2; ++i)
      halved[i] = split_step(values[i], values[N / 2 + i], lane, Distance);
    return spread_sums<Distance / 2>(halved, lane);
  }
}

/// The butterfly's last steps, for groups of `width` lanes. Any other width than a power of two up
/// to Widest gives an unspecified value.
template <u32 Widest, class T>
RESIDE_DEVICE T sum_groups(T value, u32 width, u32 lane) {
  if constexpr (arch::kLanesTakeTurns)
    return butterfly(value, Sum{}, lane, width != 0 && kLanes % width == 0 ? width / 2 : 0);
  RESIDE_UNROLL
  for (u32 distance = Widest / 2; distance > 0; distance /= 2) {
    const T both = Sum{}(value, shuffle(value, lane ^ distance));
    value = distance < width ? both : value;
  }
  return value;
}

/// The scan's steps from distance `from` up.
template <class T, class Op>
RESIDE_DEVICE T scan_lanes(T value, Op op, u32 lane, u32 from = 1) {
  require_collective_size<T>();
  if constexpr (kOneLaneCombines<Op>) {
    arch::across_lanes(value, [&](T* const* all) {
      for (u32 distance = from; distance < kLanes; distance *= 2)
        for (u32 i = kLanes - 1; i >= distance; --i) *all[i] = op(*all[i - distance], *all[i]);
    });
    return value;
  }
  RESIDE_UNROLL
  for (u32 distance = from; distance < kLanes; distance *= 2) {
    const T below = shuffle(value, lane - distance);
    if (lane >= distance) value = op(below, value);
  }
  return value;
}

}  // namespace reside::detail
