// The order in which `check` runs threads and nodes. It depends on nothing but the seed.
#pragma once

#include <algorithm>
#include <random>
#include <span>

#include "backend/cpu/fiber_thread.hpp"

namespace reside::detail {

/// In ascending and descending order, a thread runs until it has to wait. A shuffled schedule also
/// stops threads between their accesses to memory, in one of three manners.
class Schedule {
 public:
  enum class Order { ascending, descending, shuffled };

  Schedule(Order order, u64 seed)
      : order_(order), manner_(static_cast<Manner>(seed % 3)), seed_(seed), random_(seed) {}

  /// How long the nodes waited for a task must leave no trace.
  void begin_task(u64 ticket) { random_.seed(seed_ ^ ticket << 32); }

  /// Arranges threads or nodes, whose number `index` gives, so that the last is to run first.
  template <class Item, class Index>
  void arrange(std::span<Item> items, Index index) {
    if (order_ == Order::ascending) std::ranges::sort(items, std::greater{}, index);
    if (order_ == Order::descending) std::ranges::sort(items, std::less{}, index);
    if (order_ != Order::shuffled) return;
    // std::shuffle differs between standard libraries, and a seed must replay anywhere.
    for (std::size_t count = items.size(); count > 1; --count)
      std::swap(items[count - 1], items[(random_() >> 32) * count >> 32]);
  }

  /// For how many passes over its threads a node may run before the next node does.
  int turn() {
    const bool whole =
        order_ != Order::shuffled || (manner_ == Manner::uneven && random_() % 4 == 0);
    return whole ? kLongestTurn : 1;
  }

  /// For how many passes a thread is held back before an access.
  unsigned hold(FiberThread::Watched& thread, const void* at, bool writes) {
    ++thread.accesses;
    if (order_ == Order::shuffled) {
      const bool updates = writes && std::ranges::count(thread.recent_reads, at) != 0;
      thread.recent_reads[thread.accesses % thread.recent_reads.size()] = writes ? nullptr : at;
      if (manner_ == Manner::lockstep) return 1;
      // Between reading a place and writing it, another thread's update can get lost.
      if (updates || (manner_ == Manner::uneven && random_() % 16 == 0))
        return 1 + random_() % kLongestHold;
    }
    return thread.accesses % kLongestRun == 0 ? 1 : 0;
  }

 private:
  enum class Manner { split_updates, lockstep, uneven };

  static constexpr int kLongestTurn = 1024;
  static constexpr unsigned kLongestHold = 6;
  static constexpr unsigned kLongestRun = 1 << 14;  ///< So that a spinning thread lets others run.

  Order order_;
  Manner manner_;
  u64 seed_;
  std::mt19937_64 random_;
};

}  // namespace reside::detail
