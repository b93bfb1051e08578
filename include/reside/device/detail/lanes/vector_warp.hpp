// The warp's collectives on vectors, in the order of warp_steps.hpp, and the region in which lane 0
// works for all.
#pragma once

#include <reside/device/detail/lanes/vector_memory.hpp>
#include <reside/device/exact_sum.hpp>

namespace reside::detail::lanes {

RESIDE_LANEWISE void sync(Warp /*warp*/, Site /*site*/) {}
RESIDE_LANEWISE u32 ballot(Pack<bool> mask, Site /*site*/) { return mask.bits; }

template <class T>
RESIDE_LANEWISE T broadcast(Warp /*warp*/, const Pack<T>& value, u32 from, Site site) {
  require_collective_size<T>();
  if (from >= kLanes) fail(Cause::bad_argument, site, from, kLanes);
  return value[from];
}

template <class T>
RESIDE_LANEWISE Pack<T> permute(Warp warp, const Pack<T>& value, const Pack<u32>& from, Site site) {
  return map([&](u32 lane) { return broadcast(warp, value, lane, site); }, from);
}

/// The butterfly's step. Integers wrap.
template <u32 Distance, class T>
RESIDE_LANEWISE Pack<T> add_partners(const Pack<T>& value) {
  constexpr u32 kWidth = Pack<T>::kWidth;
  using Terms = arch::Vector<typename Choose<kFloat<T>, T, Bits<T>>::Type>;
  return by_parts<T>([&](u32 part) {
    const auto other = reinterpret_cast<Terms>(value.parts[part ^ Distance / kWidth]);
    const auto partners =
        vector_of<Terms>([&](u32 i) { return other[i ^ Distance % kWidth]; }, sequence<kWidth>());
    return reinterpret_cast<arch::Vector<T>>(reinterpret_cast<Terms>(value.parts[part]) + partners);
  });
}

/// The steps from Distance down, for groups of `width` lanes.
template <u32 Distance, class T>
RESIDE_LANEWISE Pack<T> add_groups(const Pack<T>& value, u32 width) {
  if constexpr (Distance == 0) {
    return value;
  } else {
    return add_groups<Distance / 2>(Distance < width ? add_partners<Distance>(value) : value,
                                    width);
  }
}

template <class T, class Op>
RESIDE_LANEWISE T reduce(Warp /*warp*/, const Pack<T>& value, Op op, Site /*site*/) {
  require_collective_size<T>();
  if constexpr (kSame<Op, Sum> && kNumber<T>) {
    return settle<Op, true>(T{add_groups<kLanes / 2>(value, kLanes).parts[0][0]});
  } else {
    T items[kLanes];
    write_run(items, value);
    for (u32 distance = kLanes / 2; distance > 0; distance /= 2)
      for (u32 i = 0; i < distance; ++i) items[i] = op(items[i], items[i + distance]);
    return settle<Op, true>(items[0]);
  }
}

template <u32 Widest, class T>
RESIDE_LANEWISE Pack<T> sum_groups(Warp /*warp*/, const Pack<T>& value, u32 width, Site site) {
  static_assert(kLanes % Widest == 0, "a group has 1, 2, 4, 8, 16 or 32 lanes");
  if (width - 1 >= Widest || (width & (width - 1)) != 0)
    fail(Cause::group_width, site, width, Widest);
  const Pack<T> sums = add_groups<Widest / 2>(value, width);
  if constexpr (kFloat<T>) {
    const Pack<T> nan = splat(one_nan<T>());
    // NOLINTNEXTLINE(misc-redundant-expression)
    return combine(sums, nan, [](auto sum, auto one) { return sum == sum ? sum : one; });
  } else {
    return sums;
  }
}

template <class T, u32 N>
RESIDE_LANEWISE Pack<T> sum_spread(Warp warp, const Array<Pack<T>, N>& values, Site site) {
  static_assert(kLanes % N == 0, "sum_spread takes 1, 2, 4, 8, 16 or 32 items");
  T sums[N];
  for (u32 i = 0; i < N; ++i) sums[i] = reduce(warp, values[i], Sum{}, site);
  return by_lanes<T>([&](u32 lane) { return sums[lane * N / kLanes]; });
}

template <class T, u32 N>
RESIDE_LANEWISE void add_to(ExactSum<T, N>& sum, const Array<Pack<T>, N>& terms, Site /*site*/) {
  RESIDE_UNROLL
  for (u32 i = 0; i < N; ++i)
    whole_window(sum).add(i, add_groups<kLanes / 2>(terms[i], kLanes).parts[0][0]);
}

template <class Body>
__attribute__((noinline, flatten)) auto lead(Body& body) {
  return body();
}

/// The other lanes wait at the second meeting. So if the body calls an ordinary collective, the
/// warp is at two different ones, which is a fault that names both lines.
template <class Body>
auto run(Warp warp, Body body, Site site) {
  warp.sync(site);
  if constexpr (kSame<decltype(body()), void>) {
    if (warp.lane() == 0) lead(body);
    warp.broadcast(0, 0, site);
  } else {
    using Result = decltype(body());
    struct alignas(4) alignas(Result) Padded {
      Result result;
    };
    return warp.broadcast(warp.lane() == 0 ? Padded{lead(body)} : Padded{}, 0, site).result;
  }
}

}  // namespace reside::detail::lanes
