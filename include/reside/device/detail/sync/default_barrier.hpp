// The barrier behind Grid::sync, which picks its algorithm by the grid's shape.
#pragma once

#include <reside/device/arch/gate.hpp>
#include <reside/device/detail/sync/counter_barrier.hpp>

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
  const u32 before = atomic<kFetchAdd, kAcqRel, Scope::device>(counter, weight);
  return !same_phase(before, before + weight);
}

/// A thread reads it before a node barrier, after which thread 0 may end the task and change it.
struct alignas(16) Arrival {
  u32* word;
  u32 weight;
  u32 number;  ///< The barrier's, in this launch.
};

/// - One node needs nothing beyond its own barrier.
/// - A cluster's nodes arrive at a hardware barrier in each other's shared memory. There are two,
///   as a node must have seen a phase end before another may arrive for the next.
/// - Up to kMostFlat nodes share one root counter.
/// - More would queue up at that line, so they count themselves in groups, and the last of each
///   group adds to several copies of a root.
///
/// A task's barriers take two sets of roots in turn. `barriers` is how many it has passed.
class DefaultBarrier {
 public:
  /// Callers: thread 0.
  RESIDE_DEVICE void open(BarrierCounters& state) {
    const u32 node = arch::node_index();
    const u32 nodes = arch::node_count();
    if (arch::grid_is_cluster()) {
      for (arch::ClusterBarrier& each : cluster_) each.init(nodes);
    }
    gate_.init(1);
    const bool flat = nodes <= kMostFlat;
    const GroupPlace place(node, nodes, kGroupSize);
    group_weight_ = place.weight_of_group;
    for (u32 which = 0; which < 2; ++which) {
      Set& set = sets_[which];
      set.roots = state.roots.pages()[which].copies;
      set.watched = &set.roots[flat ? 0 : node % kBarrierCopies].word;
      set.arrival = flat ? Arrival{&set.roots[0].word, arrival_weight(node, nodes), which}
                         : Arrival{&state.groups[place.group].word, place.weight_in_group, which};
    }
    if (!arch::grid_is_cluster()) read_phases();
  }

  RESIDE_DEVICE void read_phases() {
    for (Set& set : sets_) set.phase = atomic<kLoad, kRelaxed, Scope::device>(set.watched);
  }

  /// Callers: thread 0, at the end of a task, once its warp has left the last barrier.
  RESIDE_DEVICE void advance(u32 barriers) {
    for (Set& set : sets_) set.arrival.number += barriers;
    sets_[0].phase += (barriers - barriers / 2) * kPhaseUnit;
    sets_[1].phase += barriers / 2 * kPhaseUnit;
  }

  RESIDE_DEVICE Arrival arrival(u32 barriers) const {
    Arrival arrival = sets_[barriers % 2].arrival;
    arrival.number += barriers - barriers % 2;
    return arrival;
  }

  /// Callers: every thread, after a node barrier.
  RESIDE_DEVICE void arrive(u32 barriers, Arrival arrival, u32 thread) {
    const u32 nodes = arch::node_count();
    const bool cluster = arch::grid_is_cluster();
    if ((thread == 0) & !cluster & (nodes > 1) & (nodes <= kMostFlat))
      atomic<kAdd, kRelease, Scope::device>(arrival.word, arrival.weight);
    if (cluster && thread < nodes) cluster_[arrival.number % 2].arrive_release_at(thread);
    if (nodes > kMostFlat && thread == 0 && arrive_last(arrival.word, arrival.weight)) {
      BarrierRoots::Root* const roots = sets_[barriers % 2].roots;
      const u32 weight = group_weight_;
      fence<kAcqRel, Scope::device>();
      RESIDE_UNROLL
      for (u32 i = 0; i < kBarrierCopies; ++i)
        atomic<kAdd, kDataflow, Scope::device>(&roots[i].word, weight);
    }
  }

  /// Callers: every thread. Without a gate, only the polling lanes wait here.
  template <class Describe>
  RESIDE_DEVICE void wait(u32 barriers, Arrival arrival, u32 thread, Pace& pace, Timer& timer,
                          Describe describe, Site site) {
    if (arch::grid_is_cluster()) {
      arch::ClusterBarrier& barrier = cluster_[arrival.number % 2];
      poll(timer, [&] { return barrier.ended_in_cluster(arrival.number / 2 % 2); }, describe, site);
    } else if ((thread < arch::kPollingLanes) & (arch::node_count() > 1)) {
      const Set& set = sets_[barriers % 2];
      const u32* const watched = set.watched;
      const u32 phase = set.phase + barriers / 2 * kPhaseUnit;
      const auto passed = [&] {
        const bool left = has_left(watched, phase);
        gate_.arrive_if(left & (thread == 0) & (warps_per_node() > 1));
        return left;
      };
      pace.wait(timer, passed, describe, site);
    } else if (arch::kHasGate && arch::node_count() > 1) {
      poll_expecting_ready(timer, [&] { return gate_.ended(arrival.number % 2); }, describe, site);
    }
  }

 private:
  static constexpr u32 kMostFlat = 800;
  static constexpr u32 kGroupSize = 128;
  static_assert(kMaxNodes <= kMaxBarrierGroups * kGroupSize);

  struct Set {
    Arrival arrival;
    const u32* watched;
    BarrierRoots::Root* roots;
    u32 phase;  ///< At the start of the task.
  };

  arch::ClusterBarrier cluster_[2];
  arch::Gate gate_;
  Set sets_[2];
  u32 group_weight_;
};

}  // namespace reside::detail
