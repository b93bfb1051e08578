#include <reside/program.hpp>

#include "barrier_stress.hpp"

using reside::Scope;
using reside::detail::atomic, reside::detail::kAdd, reside::detail::kLoad, reside::detail::kRelaxed,
    reside::detail::kStore;

namespace detail = reside::detail;

RESIDE_CONSTANT(int, kind, 0);

/// Planted bugs: the flat barrier without its fences, and one that doesn't wait.
template <bool Waits>
struct Broken : detail::FlatCounter {
  void arrive(unsigned thread) const {
    if (thread == 0) atomic<kAdd, kRelaxed, Scope::device>(counter, weight);
  }
  template <class Describe>
  void wait(unsigned /*thread*/, detail::Timer& timer, Describe describe, reside::Site site) {
    const auto passed = [&] {
      return !Waits || !detail::same_phase(atomic<kLoad, kRelaxed, Scope::device>(counter), phase);
    };
    detail::poll(timer, passed, describe, site);
    phase += detail::kPhaseUnit;
  }
};

template <class Barrier>
unsigned stress(reside::Grid& grid, reside::NodeSet members, unsigned* words, unsigned first,
                unsigned phases) {
  Barrier barrier(grid, grid.scratch<typename Barrier::State>(2)[members.first == 0 ? 0 : 1],
                  members);
  return count_stale(grid.node(), members, words, first, phases,
                     [&](unsigned phase) { pass(barrier, grid.node(), phase); });
}

/// The nodes below `split` have one barrier, and the rest another.
RESIDE_TASK(stress)(reside::Grid& grid, reside::Span<uint32_t> buffer, unsigned first,
                    unsigned phases, unsigned split) {
  const reside::NodeSet members = grid.node().index() < split
                                      ? reside::NodeSet{0, split}
                                      : reside::NodeSet{split, grid.nodes() - split};
  unsigned* words = buffer.data();
  unsigned stale = 0;
  if constexpr (kind == 0)
    stale = count_stale(grid.node(), members, words, first, phases,
                        [&](unsigned phase) { pass(grid, grid.node(), phase); });
  if constexpr (kind == 1) stale = stress<reside::FlatBarrier>(grid, members, words, first, phases);
  if constexpr (kind == 2)
    stale = stress<reside::SenseBarrier>(grid, members, words, first, phases);
  if constexpr (kind == 3)
    stale = stress<reside::AtomicTreeBarrier>(grid, members, words, first, phases);
  if constexpr (kind == 4)
    stale = stress<reside::FlagTreeBarrier>(grid, members, words, first, phases);
  if constexpr (kind == 5)
    stale = stress<reside::Barrier<Broken<true>>>(grid, members, words, first, phases);
  if constexpr (kind == 6)
    stale = stress<reside::Barrier<Broken<false>>>(grid, members, words, first, phases);
  return grid.sum(uint64_t{stale});
}

RESIDE_TASK(is_cluster)(reside::Grid& grid) { return grid.is_cluster(); }

/// Puts every counter 16 phases from its wrap. `reopen` must follow.
RESIDE_TASK(approach_wrap)(reside::Grid& grid) {
  constexpr uint32_t kNearWrap = 0 - 16 * detail::kPhaseUnit;
  const auto scratch = grid.scratch<uint32_t>(grid.param() / 4);
  for (const size_t i : grid.range(scratch.size())) scratch[i] = kNearWrap;
  auto* counters = reinterpret_cast<uint32_t*>(&detail::grid_local().state->barrier);
  for (const size_t i : grid.range(sizeof(detail::BarrierCounters) / 4)) {
    atomic<kStore, kRelaxed, Scope::device>(counters + i, kNearWrap);
  }
}

RESIDE_TASK(reopen)(reside::Grid& grid) {
  if (grid.node().leader()) detail::grid_local().barrier.read_phases();
}
