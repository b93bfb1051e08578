// Which accesses are ordered before a point in a thread.
//
// A vector clock with an entry for each of a GPU's threads would make every release and acquire
// cost as much as the grid is large. So only what node barriers order is kept as a vector, which
// answers nearly every question at once. The rest is a log of events, each of which names the one
// or two that it comes after, and is searched when the vector doesn't suffice.
#pragma once

#include <memory>
#include <reside/detail/abi/base.hpp>
#include <vector>

namespace reside::detail {

/// The number of an event, from 1.
using Time = u64;

/// A thread among all nodes' threads.
using ThreadId = u32;
constexpr ThreadId thread_id(u32 node, u32 thread) { return node * kMaxThreads + thread; }
constexpr u32 node_of(ThreadId thread) { return thread / kMaxThreads; }
constexpr u32 warp_of(ThreadId thread) { return thread / kLanes; }

/// A thread's run from one of its releases or barriers to the next.
struct Epoch {
  ThreadId thread;
  Time since;
};

/// All that is ordered before some point.
struct Clock {
  bool by_barriers_has(Epoch epoch) const {
    const u32 node = node_of(epoch.thread);
    return barriers && node < barriers->size() && (*barriers)[node] >= epoch.since;
  }

  Time last = 0;
  std::shared_ptr<const std::vector<Time>> barriers;  ///< The latest of each node.
};

class HappensBefore {
 public:
  /// Older events are forgotten, and a search that comes to one finds an order.
  static constexpr Time kEventsKept = Time{1} << 21;

  /// The next event's.
  Time now() const { return now_; }

  void join(Clock& clock, const Clock& other);

  /// Adds to `clock` all that `count` threads from `first` have done so far.
  void cover(Clock& clock, ThreadId first, u32 count);
  void cover_node(Clock& clock, u32 node);

  bool has(const Clock& clock, Epoch epoch);

 private:
  struct Event {
    Time after[2];
    ThreadId first;
    u32 count;
    u64 search;  ///< The latest that came by.
  };

  struct Answer {
    Time from = 0;
    ThreadId thread = 0;
    Time found = 0;
  };

  Time add(Event event);
  Time search(Time from, Epoch epoch);

  std::vector<Event> events_;  ///< A ring.
  Time now_ = 1;
  u64 searches_ = 0;
  std::vector<Time> frontier_;
  std::vector<Answer> answers_ = std::vector<Answer>(4096);
};

}  // namespace reside::detail
