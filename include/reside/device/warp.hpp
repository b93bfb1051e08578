// Collectives over the 32 lanes of a warp.
#pragma once

#include <reside/device/detail/collectives/node_barrier.hpp>
#include <reside/device/detail/collectives/warp_steps.hpp>
#include <reside/device/span.hpp>

namespace reside {
namespace detail {
struct Access;
}

/// Callers: all 32 lanes of the warp, at the same call.
/// Ordering: none for memory, except in sync.
/// Deadline: a lane that skips the call is a fault that names the line. The calls don't look at
/// the deadline themselves, so a loop of them is stopped as a loop with no wait is.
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

  /// Bit i is the vote of lane i.
  RESIDE_DEVICE unsigned ballot(bool vote, Site site = Site()) const {
    detail::gather_warp(detail::Collective::warp_vote, 0, site);
    return detail::arch::ballot(vote);
  }
  RESIDE_DEVICE bool any(bool vote, Site site = Site()) const { return ballot(vote, site) != 0; }
  RESIDE_DEVICE bool all(bool vote, Site site = Site()) const { return ballot(!vote, site) == 0; }

  /// Lane i combines with lane i xor 16, then 8, 4, 2, 1. `op` must be commutative.
  template <class T, class Op>
  RESIDE_DEVICE T reduce(T value, Op op, Site site = Site()) const {
    detail::require_collective_size<T>();
    detail::gather_warp(detail::Collective::warp_reduce, sizeof(T), site);
    return detail::settle<Op, true>(detail::butterfly(value, op, lane(), detail::kLanes / 2));
  }

  /// Writes the sum of item i to out[i], with the bits of `sum` and far fewer shuffles. Which lane
  /// writes which is not specified, so a barrier must come before any read.
  template <class T, unsigned N>
  RESIDE_DEVICE void sum_into(Array<T, N> values, Span<T> out, Site site = Site()) const {
    static_assert(N <= detail::kLanes, "sum_into takes at most 32 items");
    if (out.size() < N) detail::fail(detail::Cause::span_index, site, N - 1, out.size());
    detail::gather_warp(detail::Collective::warp_sum_into, sizeof(T), site);
    const detail::LaneSum<T> own = detail::split_sums<detail::kLanes / 2>(values, lane());
    if (own.item < N) out.data()[own.item] = detail::settle<Sum, true>(own.sum);
  }

  /// The same for 1, 2, 4, 8, 16 or 32 items, of which lane i gets the sum of item i * N / 32.
  template <class T, unsigned N>
  RESIDE_DEVICE T sum_spread(Array<T, N> values, Site site = Site()) const {
    static_assert(detail::kLanes % N == 0, "sum_spread takes 1, 2, 4, 8, 16 or 32 items");
    detail::gather_warp(detail::Collective::warp_sum_into, sizeof(T), site);
    return detail::settle<Sum, true>(detail::spread_sums<detail::kLanes / 2>(values, lane()));
  }

  /// The sum of each `width` neighbouring lanes, by the last steps of `reduce`. The width is a
  /// power of two up to Widest, which sets the cost. It is the same in all lanes.
  template <unsigned Widest = detail::kLanes, class T>
  RESIDE_DEVICE T sum_groups(T value, unsigned width, Site site = Site()) const {
    static_assert(detail::kLanes % Widest == 0, "a group has 1, 2, 4, 8, 16 or 32 lanes");
    detail::gather_warp(detail::Collective::warp_sum_groups, sizeof(T), site);
    const bool differs = detail::shuffle(width, 0) != width;
    value = detail::sum_groups<Widest>(value, width, lane());
    if (RESIDE_UNLIKELY(differs | (width - 1 >= Widest) | ((width & (width - 1)) != 0)))
      detail::fail(detail::Cause::group_width, site, width, Widest);
    return detail::settle<Sum, false>(value);
  }

  /// The sums of N equal groups of neighbouring lanes, all of them in every lane.
  template <unsigned N, class T>
  RESIDE_DEVICE Array<T, N> sum_each_group(T value, Site site = Site()) const {
    static_assert(detail::kLanes % N == 0, "a warp makes 1, 2, 4, 8, 16 or 32 groups");
    constexpr unsigned kWidth = detail::kLanes / N;
    detail::gather_warp(detail::Collective::warp_sum_groups, sizeof(T), site);
    value = detail::settle<Sum, false>(detail::butterfly(value, Sum{}, lane(), kWidth / 2));
    Array<unsigned, N> firsts;
    RESIDE_UNROLL
    for (unsigned i = 0; i < N; ++i) firsts[i] = i * kWidth;
    return detail::shuffle(value, firsts);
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

  /// The values of several lanes, in the time of one.
  template <class T, unsigned N>
  RESIDE_DEVICE Array<T, N> broadcast(T value, Array<unsigned, N> from, Site site = Site()) const {
    RESIDE_UNROLL
    for (const unsigned lane : from.items) {
      if (lane >= detail::kLanes)
        detail::fail(detail::Cause::bad_argument, site, lane, detail::kLanes);
    }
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
