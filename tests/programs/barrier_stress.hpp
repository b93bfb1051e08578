// The barrier test's loop, for programs and for kernels of one's own.
#pragma once

#include <reside/device/library.hpp>

/// Lets other threads in on the CPU, and holds this one back a little on a GPU.
RESIDE_DEVICE void dawdle() {
  reside::detail::arch::pause();
  reside::detail::arch::delay(600);
}

/// In each phase every thread writes its word, and then reads one of another member, a different
/// one each time. The last member is slow. Returns how many of this thread's reads were stale.
template <class Sync>
RESIDE_DEVICE unsigned count_stale(reside::Node& node, reside::NodeSet members, unsigned* words,
                                   unsigned first_phase, unsigned phases, Sync sync) {
  const unsigned rank = node.index() - members.first;
  const unsigned all = node.nodes() * node.threads();
  unsigned stale = 0;
  unsigned other = rank;
  for (unsigned phase = first_phase; phase < first_phase + phases; ++phase) {
    unsigned* set = words + phase % 2 * all + node.thread();
    if (rank == members.count - 1 && phase % 4 == 0) dawdle();
    set[node.index() * node.threads()] = phase;
    sync(phase);
    // Every other pair of phases reads the same place again, which a cache would still hold.
    if (phase % 4 == 0) other = (other + 1) % members.count;
    const unsigned source = other == rank ? (rank + 1) % members.count : other;
    stale += set[(members.first + source) * node.threads()] != phase ? 1 : 0;
  }
  return stale;
}

/// Uses the two halves in every third phase.
template <class Barrier>
RESIDE_DEVICE void pass(Barrier& barrier, reside::Node& node, unsigned phase) {
  if (phase % 3 == 0) {
    barrier.arrive();
    node.sync();
    barrier.wait();
  } else {
    barrier.sync();
  }
}
