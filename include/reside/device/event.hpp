// Waiting for the nodes that produce one's input, and not for the grid.
#pragma once

#include <reside/detail/abi/grid_state.hpp>
#include <reside/device/node.hpp>

namespace reside {

/// A count of signals, in device memory and valid as zeros. After a fault, zero it again.
/// Callers: every thread of a node makes each call, as for a node collective.
/// Ordering: what a node wrote before it signalled is visible after a wait that counts the signal.
/// Deadline: records a fault that says how many signals came and where the other nodes were.
class Event {
 public:
  RESIDE_DEVICE void signal(Node& node, Site site = Site()) {
    using namespace detail;
    node.sync(site);
    if (node.leader()) atomic<kAdd, kRelease, Scope::device>(&count_.word, 1U);
  }

  /// Waits until there have been `total` signals in all. Any number of nodes may wait. The count
  /// wraps at 2^32, and `total` may wrap with it as long as the two are within 2^31.
  RESIDE_DEVICE void wait(Node& node, unsigned total, Site site = Site()) {
    using namespace detail;
    if (node.thread() < arch::kPollingLanes) {
      unsigned seen = 0;
      const auto reached = [&] {
        seen = atomic<kLoad, kBeginAcquire, Scope::device>(&count_.word);
        return static_cast<int>(seen - total) >= 0;
      };
      const auto describe = [&] { return WaitInfo{Activity::event, total, 0, node.nodes(), seen}; };
      poll(Access::timer(node), reached, describe, site);
      fence<kAcquire, Scope::device>();
    }
    node.sync(site);
  }

  /// Waits for n signals and takes them off the count, so that one node can use the event again
  /// and again without keeping a total.
  RESIDE_DEVICE void take(Node& node, unsigned n, Site site = Site()) {
    using namespace detail;
    wait(node, n, site);
    if (node.leader()) atomic<kAdd, kRelaxed, Scope::device>(&count_.word, 0 - n);
  }

 private:
  detail::Line count_;
};

}  // namespace reside
