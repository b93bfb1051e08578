// What a waiter does between two polls.
#pragma once

#include <reside/device/detail/sync/wait.hpp>

namespace reside::detail {

struct NoBackoff {
  RESIDE_DEVICE void operator()() const {}
};

/// Sleeps twice as long each time, up to KneeNs. From there to CapNs, a sleep grows by only 1/64 of
/// the time that passes, so the end of the wait is still seen promptly.
template <u32 KneeNs, u32 CapNs = KneeNs>
class ExponentialBackoff {
 public:
  RESIDE_DEVICE void operator()() {
    arch::sleep_ns(nanoseconds_);
    const bool slowly = KneeNs < CapNs && nanoseconds_ >= KneeNs;
    nanoseconds_ = lesser(nanoseconds_ + (slowly ? nanoseconds_ / 64 : nanoseconds_), CapNs);
  }

 private:
  u32 nanoseconds_ = 16;
};

template <class Backoff, class AnyTimer, class Ready, class Describe>
RESIDE_DEVICE void poll_with(AnyTimer& timer, Ready ready, Describe describe, Site site) {
  Backoff back_off;
  poll(timer, [&] { return ready() || (back_off(), false); }, describe, site);
}

}  // namespace reside::detail
