// A device thread's accesses to a pipe.
#pragma once

#include <reside/detail/abi/pipe.hpp>
#include <reside/device/node.hpp>

namespace reside::detail {

struct PipeMemory {
  static RESIDE_DEVICE u64 load(const u64* at) {
    return atomic<kLoad, kRelaxed, Scope::device>(at);
  }

  static RESIDE_DEVICE bool swap(u64* at, u64 old, u64 next) {
    return atomic<kCompareExchange, kRelaxed, Scope::device>(at, old, next) == old;
  }

  RESIDE_DEVICE u64 acquire(const u64* at) const {
    return with_host ? atomic<kLoad, kAcquire, Scope::system>(at)
                     : atomic<kLoad, kAcquire, Scope::device>(at);
  }

  RESIDE_DEVICE void release(u64* at, u64 value) const {
    if (with_host) {
      atomic<kStore, kRelease, Scope::system>(at, value);
    } else {
      atomic<kStore, kRelease, Scope::device>(at, value);
    }
  }

  bool with_host;
};

RESIDE_DEVICE PipeMemory memory_of(const PipeEnd& pipe) { return {pipe.in_host_memory != 0}; }

/// Calls `use(record)` on a slot, if there is one to claim. Nothing in `use` may end the thread.
template <bool Sends, class Use>
RESIDE_DEVICE PipeStatus try_transfer(const PipeEnd& pipe, Use use) {
  for (PipeEnd::Slot slot;;) {
    const PipeStatus status = pipe.peek<Sends>(memory_of(pipe), slot);
    if (status != PipeStatus::done) return status;
    [[maybe_unused]] const arch::Uninterrupted whole;
    if (pipe.claim<Sends>(memory_of(pipe), slot, use)) return status;
  }
}

/// The same under the task's deadline. If it `waits`, it ends only as `done` or `closed`.
template <bool Sends, class Use>
RESIDE_DEVICE PipeStatus transfer_record(Node& node, const PipeEnd& pipe, bool waits, Use use,
                                         Site site) {
  PipeStatus status = PipeStatus::done;
  const auto is_settled = [&] {
    status = try_transfer<Sends>(pipe, use);
    return !waits || status == PipeStatus::done || status == PipeStatus::closed;
  };
  Access::timer(node).yield(site);
  const auto describe = [] { return WaitInfo{Sends ? Activity::full_pipe : Activity::empty_pipe}; };
  poll(Access::timer(node), is_settled, describe, site);
  return status;
}

RESIDE_DEVICE void close_pipe(const PipeEnd& pipe) {
  for (bool closed = false; !closed;) {
    [[maybe_unused]] const arch::Uninterrupted whole;
    closed = pipe.try_close(memory_of(pipe));
  }
}

}  // namespace reside::detail
