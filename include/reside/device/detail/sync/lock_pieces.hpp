// What mutexes and semaphores are built from.
#pragma once

#include <reside/device/detail/sync/backoff.hpp>
#include <reside/device/node.hpp>

namespace reside::detail {

/// In device memory, a word has a cache line to itself.
template <Scope S>
struct alignas(S == Scope::node ? 4 : 128) LockWord {
  static_assert(S != Scope::system, "the host can't share a lock: use Scope::device");
  u32 word;
};

/// Never 0.
RESIDE_DEVICE u32 holder_id() {
  return 1 + arch::node_index() * kMaxThreads + arch::thread_index();
}

/// In lockstep, the lane that got the lock would wait for those that wait for it.
RESIDE_DEVICE void expect_alone(Site site) {
  const u32 beside = arch::thread_beside();
  if (RESIDE_UNLIKELY(beside != 0)) fail(Cause::wave_at_lock, site, beside - 1);
}

RESIDE_DEVICE void begin_lock(Node& node, Site site) {
  expect_alone(site);
  Access::timer(node).yield(site);
}

/// Polls `ready`. A fault names the thread whose id `holder()` gives.
template <class Backoff, class Holder, class Ready>
RESIDE_DEVICE void await_lock(Node& node, Activity activity, Holder holder, Ready ready,
                              Site site) {
  const auto describe = [&] {
    const u32 id = holder();
    return id == 0 ? WaitInfo{activity}
                   : WaitInfo{activity, 0, (id - 1) / kMaxThreads, 1, (id - 1) % kMaxThreads + 1};
  };
  poll_with<Backoff>(Access::timer(node), ready, describe, site);
}

template <Scope S>
using LockBackoff = ExponentialBackoff<S == Scope::node ? 1024 : 16384>;

}  // namespace reside::detail
