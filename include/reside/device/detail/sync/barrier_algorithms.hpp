// The algorithms that a Barrier can have, beside FlatCounter.
//
// Each has a State that starts as zeros and serves any number of members next. The first kThreads
// threads of a member call open, and then arrive and wait in turn, between node barriers.
#pragma once

#include <reside/device/detail/sync/backoff.hpp>
#include <reside/device/detail/sync/default_barrier.hpp>

namespace reside::detail {

/// A word that the last to arrive reverses, and the others watch.
struct Sense {
  RESIDE_DEVICE void open(Line& line) {
    word = &line.word;
    value = atomic<kLoad, kAcquire, Scope::device>(word);
  }
  RESIDE_DEVICE void reverse() const { atomic<kStore, kRelease, Scope::device>(word, ~value); }

  template <class Backoff, class Describe>
  RESIDE_DEVICE void wait(Timer& timer, Describe describe, Site site) {
    poll_with<Backoff>(
        timer, [&] { return atomic<kLoad, kAcquire, Scope::device>(word) != value; }, describe,
        site);
    value = ~value;
  }

  u32* word;
  u32 value;
};

struct SenseReversing {
  static constexpr u32 kThreads = arch::kPollingLanes;
  struct State {
    Line arrivals;
    Line sense;
  };

  RESIDE_DEVICE void open(State& state, u32 rank, u32 count) {
    sense.open(state.sense);
    arrivals = &state.arrivals.word;
    weight = arrival_weight(rank, count);
  }

  RESIDE_DEVICE void arrive(u32 thread) const {
    if (thread == 0 && arrive_last(arrivals, weight)) sense.reverse();
  }

  template <class Describe>
  RESIDE_DEVICE void wait(u32 /*thread*/, Timer& timer, Describe describe, Site site) {
    sense.wait<NoBackoff>(timer, describe, site);
  }

  Sense sense;
  u32* arrivals;
  u32 weight;
};

/// Members meet in groups. The last of each goes to the root, and then lets its group go.
struct AtomicTree {
  static constexpr u32 kThreads = arch::kPollingLanes;
  static constexpr u32 kGroupSize = 16;
  using Backoff = ExponentialBackoff<256>;
  struct State {
    Line root;
    SenseReversing::State groups[kMaxNodes / kGroupSize];
  };

  RESIDE_DEVICE void open(State& state, u32 rank, u32 count) {
    const GroupPlace place(rank, count, kGroupSize);
    sense.open(state.groups[place.group].sense);
    arrivals = &state.groups[place.group].arrivals.word;
    weight = place.weight_in_group;
    root = &state.root.word;
    group_weight = place.weight_of_group;
  }

  RESIDE_DEVICE void arrive(u32 thread) {
    delegate = thread == 0 && arrive_last(arrivals, weight);
    if (delegate) root_phase = atomic<kFetchAdd, kAcqRel, Scope::device>(root, group_weight);
  }

  template <class Describe>
  RESIDE_DEVICE void wait(u32 /*thread*/, Timer& timer, Describe describe, Site site) {
    if (delegate) {
      poll_with<Backoff>(
          timer,
          [&] { return !same_phase(atomic<kLoad, kAcquire, Scope::device>(root), root_phase); },
          describe, site);
      sense.reverse();
    }
    if constexpr (kThreads > 1) arch::sync_warp();
    sense.wait<Backoff>(timer, describe, site);
  }

  Sense sense;
  u32* arrivals;
  u32* root;
  u32 weight;
  u32 group_weight;
  u32 root_phase;
  bool delegate;
};

/// No atomic updates. Each member raises its flag once its 32 children have, one lane watching
/// each, and the root reverses the sense. A parent lowers the flags that it has seen.
struct FlagTree {
  static constexpr u32 kThreads = kLanes;
  struct State {
    Line sense;
    u32 flags[kMaxNodes];
  };

  RESIDE_DEVICE void open(State& state, u32 rank, u32 count) {
    const u32 lane = arch::thread_index();
    sense.open(state.sense);
    const u32 first_child = rank * kLanes + 1;
    leaf = first_child >= count;
    own_flag = rank == 0 ? nullptr : &state.flags[rank];
    child_flag = first_child + lane < count ? &state.flags[first_child + lane] : nullptr;
  }

  RESIDE_DEVICE void arrive(u32 lane) const {
    if (leaf && lane == 0) pass_up();
  }

  template <class Describe>
  RESIDE_DEVICE void wait(u32 lane, Timer& timer, Describe describe, Site site) {
    if (child_flag != nullptr) {
      poll(
          timer, [&] { return atomic<kLoad, kAcquire, Scope::device>(child_flag) == 1; }, describe,
          site);
      atomic<kStore, kRelaxed, Scope::device>(child_flag, 0U);
    }
    arch::sync_warp();
    // A lane that gave up on its child counts as arrived here, but its child has not.
    if (!leaf && arch::ballot(true) == ~0U && lane == 0) pass_up();
    if (lane < arch::kPollingLanes) sense.wait<NoBackoff>(timer, describe, site);
  }

  RESIDE_DEVICE void pass_up() const {
    if (own_flag != nullptr) {
      atomic<kStore, kRelease, Scope::device>(own_flag, 1U);
    } else {
      sense.reverse();
    }
  }

  Sense sense;
  u32* own_flag;
  u32* child_flag;
  bool leaf;
};

}  // namespace reside::detail
