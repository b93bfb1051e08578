// Mutexes, a reader-writer semaphore, and their guards.
//
// Each is valid as zeros: in device memory for Scope::device, and there or in shared memory for
// Scope::node. All of them have this contract.
// Callers: any thread by itself. All lanes of a warp may call with_lock at once; on an AMD GPU,
// doing so with `lock` or a Guard is a fault. None is recursive, and a holder must not call a
// collective. A key is good only within its grid. After a fault, a lock must be zeroed again.
// Ordering: what a thread wrote before it released is visible to whoever acquires next.
// Deadline: records a fault that names the holder, or the latest reader, and ends the task.
#pragma once

#include <reside/device/mutex.hpp>
#include <reside/device/semaphore.hpp>

namespace reside {

/// Makes a Guard enter a semaphore as a reader.
struct AsReader {};

/// Holds a mutex, or a semaphore as its writer or as a reader, until the end of its scope.
template <class Lock>
class Guard {
 public:
  RESIDE_DEVICE Guard(Node& node, Lock& lock, Site site = Site())
      : lock_(lock), key_(lock.lock(node, site)) {}
  RESIDE_DEVICE Guard(Node& node, Lock& lock, AsReader /*tag*/, Site site = Site())
      : lock_(lock), key_(lock.lock_shared(node, site)) {}
  RESIDE_DEVICE ~Guard() { lock_.unlock(key_); }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

 private:
  Lock& lock_;
  typename Lock::Key key_;
};

/// Calls `act()` under a Guard. Where the lanes of a warp can't wait for each other, they take
/// turns, so any number of them may call this together on every device.
template <class Lock, class Act>
RESIDE_DEVICE void with_lock(Node& node, Lock& lock, Act act, Site site = Site()) {
  detail::arch::in_turn([&] {
    const Guard<Lock> guard(node, lock, site);
    act();
  });
}

template <class Lock, class Act>
RESIDE_DEVICE void with_lock(Node& node, Lock& lock, AsReader reader, Act act, Site site = Site()) {
  detail::arch::in_turn([&] {
    const Guard<Lock> guard(node, lock, reader, site);
    act();
  });
}

}  // namespace reside
