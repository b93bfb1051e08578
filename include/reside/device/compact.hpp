// Keeping some elements of a span, in their order.
//
// Each is a grid collective, and sees what any thread wrote before it. The spans lie in device
// memory. `keep` is called once for each element, on any thread. Both return how many were kept, to
// every thread, and leave the rest of `out` as it was. An `out` that is too short is a fault.
#pragma once

#include <reside/device/detail/collectives/span_pieces.hpp>

namespace reside {
namespace detail {

/// In a round, each thread holds the N elements of `load(first)` across a grid barrier, after which
/// it knows where they go. So none is overwritten before it was read.
template <u32 N, class T, class Load, class Keep>
RESIDE_DEVICE usize compact_runs(Grid& grid, usize size, Span<T> out, Load load, Keep keep,
                                 Site site) {
  Node& node = grid.node();
  usize kept = 0;
  grid.sync(site);
  u32 round = 0;
  for (usize start = 0; start < size; start += usize{N} * grid.threads()) {
    const usize first = start + usize{N} * grid.thread();
    const auto run = load(first);
    u32 chosen = 0;
    u32 count = 0;
    RESIDE_UNROLL
    for (u32 i = 0; i < N; ++i) {
      if (first + i < size && keep(run[i])) chosen |= 1U << i, ++count;
    }
    const u32 through = node.inclusive_sum(count, site);
    u32* const totals = round_totals<u32, kMaxNodes>(round++);
    if (node.thread() == node.threads() - 1) totals[node.index()] = through;
    grid.sync(site);

    Array<u32, 2> below_and_all{};
    for (u32 other = node.warp().lane(); other < grid.nodes(); other += kLanes) {
      below_and_all[0] += other < node.index() ? totals[other] : 0;
      below_and_all[1] += totals[other];
    }
    below_and_all = node.warp().sum(below_and_all, site);
    usize place = kept + below_and_all[0] + through - count;
    RESIDE_UNROLL
    for (u32 i = 0; i < N; ++i) {
      if ((chosen >> i & 1) != 0) out[{place++, site}] = run[i];
    }
    kept += below_and_all[1];
  }
  grid.sync(site);
  return kept;
}

}  // namespace detail

/// Copies each element x of `in` for which `keep(x)` holds to the front of `out`, which is either
/// the same memory or apart from it.
template <class In, class T, class Keep>
RESIDE_DEVICE detail::usize compact(Grid& grid, Span<In> in, Span<T> out, Keep keep,
                                    Site site = Site()) {
  using namespace detail;
  constexpr u32 kRun = sizeof(In) <= 8 ? 8 : sizeof(In) <= 32 ? 2 : 1;
  expect_same_or_apart(in, out, site);
  const auto load = [&](usize first) {
    return load_run<kRun, Operand<In>>(in.data(), first, in.size());
  };
  return compact_runs<kRun>(grid, in.size(), out, load, keep, site);
}

/// Writes each i below n for which `keep(i)` holds. `keep` must not read `out`.
template <class Integer, class T, class Keep>
RESIDE_DEVICE detail::usize compact_indices(Grid& grid, Integer n, Span<T> out, Keep keep,
                                            Site site = Site()) {
  using namespace detail;
  static_assert(kInteger<Integer> && kInteger<T>, "the count and the indices must be integers");
  constexpr u32 kRun = 8;
  constexpr u64 kLargest = ~u64{0} >> (64 - 8 * sizeof(T) + (kSigned<T> ? 1 : 0));
  const usize size = n > 0 ? static_cast<usize>(n) : 0;
  if (size != 0 && size - 1 > kLargest) fail(Cause::bad_argument, site, size, kLargest + 2);
  const auto load = [](usize first) {
    Array<T, kRun> run;
    RESIDE_UNROLL
    for (u32 i = 0; i < kRun; ++i) run[i] = static_cast<T>(first + i);
    return run;
  };
  return compact_runs<kRun>(grid, size, out, load, keep, site);
}

}  // namespace reside
