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

struct Arrival {
  u32* word;
  u32 weight;
};

/// - One node needs nothing beyond its own barrier.
/// - A cluster's nodes arrive at a hardware barrier in each other's shared memory.
/// - Up to kMostFlat nodes share one counter.
/// - More would queue up at that line, so they count themselves in groups, and the last of each
///   group adds to several copies of a root.
class DefaultBarrier {
 public:
  /// Callers: thread 0.
  RESIDE_DEVICE void open(BarrierCounters& state) {
    const u32 node = arch::node_index();
    const u32 nodes = arch::node_count();
    if (arch::grid_is_cluster()) {
      cluster_.init(nodes);
      phase_ = 0;
      return;
    }
    if (nodes <= kMostFlat) {
      arrival_ = {&state.flat.word, arrival_weight(node, nodes)};
      watched_ = &state.flat.word;
    } else {
      const GroupPlace place(node, nodes, kGroupSize);
      arrival_ = {&state.groups[place.group].word, place.weight_in_group};
      watched_ = &state.roots[node % kBarrierCopies].word;
      roots_ = state.roots;
      group_weight_ = place.weight_of_group;
    }
    phase_ = DeviceScope::load_acquire(watched_);
  }

  /// Callers: thread 0, at the end of a task that has passed this many barriers.
  RESIDE_DEVICE void advance(u32 barriers) { phase_ += barriers * kPhaseUnit; }

  RESIDE_DEVICE Arrival arrival() const { return arrival_; }

  /// Callers: every thread, after a node barrier.
  RESIDE_DEVICE void arrive(Arrival arrival, u32 thread) {
    const u32 nodes = arch::node_count();
    const bool cluster = arch::grid_is_cluster();
    if ((thread == 0) & !cluster & (nodes > 1) & (nodes <= kMostFlat))
      DeviceScope::add_release(arrival.word, arrival.weight);
    if (cluster && thread < nodes) cluster_.arrive_release_at(thread);
    if (nodes > kMostFlat && thread == 0 && arrive_last(arrival.word, arrival.weight)) {
      arch::add_release_to_each<kBarrierCopies>(roots_, group_weight_);
    }
  }

  /// Callers: the polling lanes. `barriers` is how many this task has passed.
  template <class Describe>
  RESIDE_DEVICE void wait(u32 barriers, Pace& pace, Timer& timer, Describe describe, Site site) {
    const u32 phase = phase_ + barriers * kPhaseUnit;
    if (arch::grid_is_cluster()) {
      poll(timer, [&] { return cluster_.test_acquire(phase / kPhaseUnit % 2); }, describe, site);
    } else if (arch::node_count() > 1) {
      await_phase(watched_, phase, pace, timer, describe, site);
    }
  }

 private:
  static constexpr u32 kMostFlat = 800;
  static constexpr u32 kGroupSize = 128;
  static_assert(kMaxNodes <= kMaxBarrierGroups * kGroupSize);

  arch::ClusterBarrier cluster_;
  Arrival arrival_;
  const u32* watched_;
  u32 phase_;  ///< At the start of the task.
  Line* roots_;
  u32 group_weight_;
};

}  // namespace reside::detail
