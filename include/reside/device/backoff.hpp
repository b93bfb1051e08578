// What a waiter does between two polls.
#pragma once

#include <reside/device/wait.hpp>

namespace reside::detail {

struct NoBackoff {
  RESIDE_DEVICE void operator()() const {}
};

/// Sleeps twice as long each time, up to a cap.
template <u32 CapNs>
class ExponentialBackoff {
 public:
  RESIDE_DEVICE void operator()() {
    arch::sleep_ns(nanoseconds_);
    nanoseconds_ = lesser(2 * nanoseconds_, CapNs);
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
