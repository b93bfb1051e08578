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

RESIDE_DEVICE void close_pipe(const PipeEnd& pipe) {
  for (bool closed = false; !closed;) {
    [[maybe_unused]] const arch::Uninterrupted whole;
    closed = pipe.try_close(memory_of(pipe));
  }
}

}  // namespace reside::detail
