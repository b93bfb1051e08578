// The barrier behind Grid::sync, which picks its algorithm by the grid's shape.
#pragma once

#include <reside/device/counter_barrier.hpp>

namespace reside::detail {

/// A member's place when members are dealt out to groups in turn.
struct GroupPlace {
  RESIDE_DEVICE GroupPlace(u32 rank, u32 count, u32 group_size) {
    const u32 groups = (count + group_size - 1) / group_size;
    group = rank % groups;
    weight_in_group = arrival_weight(rank / groups, (count - group + groups - 1) / groups);
    weight_of_group = arrival_weight(group, groups);
  }

  u32 group;
  u32 weight_in_group;
  u32 weight_of_group;
};

/// Returns whether this arrival completed the counter's phase.
RESIDE_DEVICE bool arrive_last(u32* counter, u32 weight) {
  const u32 before = DeviceScope::fetch_add_acq_rel(counter, weight);
  return !same_phase(before, before + weight);
}

/// - One node needs nothing beyond its own barrier.
/// - A cluster's nodes arrive at a hardware barrier in each other's shared memory.
/// - Up to kMostFlat nodes share one counter.
/// - More would queue up at that line, so they count themselves in groups, and the last of each
///   group adds to several copies of a root.
class DefaultBarrier {
 public:
  static RESIDE_DEVICE bool takes_part(u32 thread) { return thread < (arch::grid_is_cluster() ? arch::node_count() : 1); }

  /// Callers: thread 0.
  RESIDE_DEVICE void open(BarrierCounters& state) {
    const u32 node = arch::node_index();
    const u32 nodes = arch::node_count();
    if (arch::grid_is_cluster()) {
      cluster_.init(nodes);
      parity_ = 0;
    } else if (nodes <= kMostFlat) {
      counter_.open(state.flat, node, nodes);
    } else {
      const GroupPlace place(node, nodes, kGroupSize);
      counter_.PhaseWatcher::open(&state.roots[node % kBarrierCopies].word);
      counter_.word = &state.groups[place.group].word;
      counter_.weight = place.weight_in_group;
      roots_ = state.roots;
      group_weight_ = place.weight_of_group;
    }
  }

  /// Callers, here and in wait: the threads that take part.
  RESIDE_DEVICE void arrive(u32 thread) {
    if (arch::grid_is_cluster()) {
      cluster_.arrive_release_at(thread);
    } else if (arch::node_count() > kMostFlat) {
      if (arrive_last(counter_.word, counter_.weight)) arch::add_release_to_each<kBarrierCopies>(roots_, group_weight_);
    } else if (arch::node_count() > 1) {
      counter_.arrive();
    }
  }

  template <class Describe>
  RESIDE_DEVICE void wait(u32 thread, Timer& timer, Describe describe, Site site) {
    if (!arch::grid_is_cluster()) {
      if (arch::node_count() > 1) counter_.wait(timer, describe, site);
    } else if (thread == 0) {
      const u32 parity = parity_;
      parity_ = parity ^ 1;
      poll(timer, [&] { return cluster_.test_acquire(parity); }, describe, site);
    }
  }

 private:
  static constexpr u32 kMostFlat = 800;
  static constexpr u32 kGroupSize = 128;
  static_assert(kMaxNodes <= kMaxBarrierGroups * kGroupSize);

  arch::ClusterBarrier cluster_;
  u32 parity_;
  FlatCounter counter_;
  Line* roots_;
  u32 group_weight_;
};

}  // namespace reside::detail
