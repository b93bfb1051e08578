// Grid barriers with a chosen algorithm, or over some of the nodes. Grid::sync is the default one.
#pragma once

#include <reside/device/detail/sync/barrier_algorithms.hpp>
#include <reside/device/grid.hpp>

namespace reside {

/// The nodes from `first`, `count` of them.
struct NodeSet {
  unsigned first;
  unsigned count;
};

/// One thread's handle on a barrier whose State is in device memory and starts as zeros. A State
/// may serve other nodes in a later task or launch, or after a Grid::sync. Only after a fault must
/// it be zeroed again.
///
/// Callers: every thread of every member constructs it, and calls it the same number of times.
/// Ordering: what any of them wrote before arrive is visible to all of them after wait.
/// Deadline: records a fault that names the missing nodes, and ends the task.
template <class Algorithm>
class Barrier {
 public:
  using State = typename Algorithm::State;

  RESIDE_DEVICE Barrier(Grid& grid, State& state, Site site = Site())
      : Barrier(grid, state, {0, grid.nodes()}, site) {}

  RESIDE_DEVICE Barrier(Grid& grid, State& state, NodeSet members, Site site = Site())
      : node_(grid.node()), members_(members) {
    const unsigned rank = node_.index() - members.first;
    if (node_.index() < members.first || rank >= members.count ||
        members.count > grid.nodes() - members.first) {
      detail::fail(detail::Cause::not_a_member, site, members.first, members.count, grid.nodes());
    }
    if (takes_part()) algorithm_.open(state, rank, members.count);
  }

  Barrier(const Barrier&) = delete;
  Barrier& operator=(const Barrier&) = delete;
  RESIDE_DEVICE ~Barrier() { expect_arrived(false, Site("", 0)); }

  /// Waits until every member has arrived.
  RESIDE_DEVICE void sync(Site site = Site()) {
    arrive(site);
    finish(site);
  }

  /// Between arrive and wait, a node must not wait for other nodes: in a tree, they may need its
  /// wait.
  RESIDE_DEVICE void arrive(Site site = Site()) {
    expect_arrived(false, site);
    detail::gather_warp(detail::Collective::grid_barrier, 0, site);
    detail::Access::barrier(node_).sync(
        [&] {
          if (takes_part()) algorithm_.arrive(node_.thread());
        },
        site);
    arrived_ = true;
  }

  RESIDE_DEVICE void wait(Site site = Site()) {
    expect_arrived(true, site);
    detail::gather_warp(detail::Collective::grid_wait, 0, site);
    finish(site);
  }

 private:
  RESIDE_DEVICE bool takes_part() const { return node_.thread() < Algorithm::kThreads; }

  RESIDE_DEVICE void expect_arrived(bool expected, Site site) const {
    if (arrived_ != expected) detail::fail(detail::Cause::unpaired_barrier, site);
  }

  RESIDE_DEVICE void finish(Site site) {
    // Counting down keeps these steps apart from those of the grid's own barrier, which count up.
    const detail::WaitInfo doing{detail::Activity::grid_barrier, --steps_, members_.first,
                                 members_.count};
    if (takes_part())
      algorithm_.wait(node_.thread(), detail::Access::timer(node_), [&] { return doing; }, site);
    detail::Access::barrier(node_).rejoin(site);
    arrived_ = false;
  }

  Node& node_;
  NodeSet members_;
  Algorithm algorithm_{};
  unsigned steps_ = 0;
  bool arrived_ = false;
};

/// Every node adds to one counter, and polls it.
using FlatBarrier = Barrier<detail::FlatCounter>;
/// The last node to arrive reverses a flag, which the others poll.
using SenseBarrier = Barrier<detail::SenseReversing>;
/// Nodes meet in groups of 16, one from each meets the others with backoff, and the groups meet
/// again.
using AtomicTreeBarrier = Barrier<detail::AtomicTree>;
/// A tree of flags, with plain loads and stores only.
using FlagTreeBarrier = Barrier<detail::FlagTree>;

}  // namespace reside
