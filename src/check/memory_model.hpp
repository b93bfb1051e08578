// The PTX memory model's rules for what barriers, atomics and fences order.
#pragma once

#include <array>
#include <reside/detail/abi/memory_model.hpp>
#include <span>

#include "check/happens_before.hpp"
#include "check/shadow_memory.hpp"

namespace reside::detail {

/// Something for each reach of a release: [0] within a node, and [1] between nodes.
template <class T>
using ByReach = std::array<T, 2>;

struct ModelThread {
  Epoch epoch() const { return {id, since}; }

  /// True only if it is ordered before this thread's present. It may be so even otherwise.
  bool surely_follows(Epoch earlier) const {
    return earlier.thread == id || clock.by_barriers_has(earlier) ||
           (warp_of(earlier.thread) == warp_of(id) && warp_synced >= earlier.since);
  }

  ThreadId id = 0;
  Time since = 0;
  Time warp_synced = 0;
  Clock clock;
  ByReach<Clock> observed;  ///< Released to its relaxed reads, and acquired by its next fence.
  ByReach<Clock> fenced;    ///< What its relaxed writes release, since its latest fence.
  Scope fence_scope = Scope::node;
};

class MemoryModel {
 public:
  /// Makes the threads of a node, which come after `start`.
  std::vector<ModelThread> start_node(u32 node, u32 threads, const Clock& start) const;

  void node_barrier(std::span<ModelThread> threads);
  void warp_barrier(std::span<ModelThread> lanes);
  void fence(ModelThread& thread, MemoryOrder order, Scope scope);

  /// An atomic access calls `read` if it reads, and then `write` if it writes.
  void read(ModelThread& thread, const void* at, MemoryOrder order, Scope scope);
  void write(ModelThread& thread, const void* at, MemoryOrder order, Scope scope, bool updates);

  /// Of what was released to places.
  void forget(std::span<const u8> memory) {
    numbers_.forget(reinterpret_cast<usize>(memory.data()), memory.size());
  }
  void forget_all() {
    numbers_.clear();
    places_.clear();
  }

  HappensBefore& order() { return order_; }

 private:
  /// What a read of an atomic place's present value may acquire.
  struct Place {
    ByReach<Clock> released;
    u32 node = 0;  ///< Of `released[0]`.
    ThreadId writer = 0;
  };

  struct Joined {
    u64 clock = 0;
    Time other = 0;
  };

  void absorb(ModelThread& thread, Clock& own, const Clock& other);
  Clock meeting_of(std::span<ModelThread> threads);
  void end_epoch(ModelThread& thread);

  HappensBefore order_;
  ShadowMemory<u32> numbers_;  ///< Of places, from 1.
  std::deque<Place> places_;
  std::vector<Joined> joined_ = std::vector<Joined>(1 << 14);
};

}  // namespace reside::detail
