// How the host waits between two looks at the device.
#pragma once

#include <algorithm>
#include <reside/interruptible_waits.hpp>
#include <thread>

namespace reside::detail {

/// Spins while an answer is likely, then yields, and then sleeps for a small share of the time so
/// far. Even the shortest sleep takes about 80 us, so it sleeps only once that is 1% of the wait.
class HostBackoff {
 public:
  using Clock = std::chrono::steady_clock;

  Seconds elapsed() const { return Clock::now() - start_; }

  Seconds left_of(Seconds timeout) const {
    return timeout == Seconds::max() ? timeout : timeout - elapsed();
  }

  /// Returns whether it is time to ask why the wait is so long: about once a millisecond.
  bool pause() const { return pause(false); }

  /// For a wait that holds no lock, and that an exception may end.
  bool pause_interruptibly() const { return pause(true); }

 private:
  bool pause(bool interruptible) const {
    constexpr Seconds kLong(1e-3);
    const Seconds waited = elapsed();
    if (waited < Seconds(20e-6)) return false;
    if (interruptible) InterruptibleWaits::poll();
    if (waited < Seconds(8e-3)) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::min(waited / 256, kLong));
    }
    if (waited < asked_ + kLong) return false;
    asked_ = waited;
    return true;
  }

  Clock::time_point start_ = Clock::now();
  mutable Seconds asked_{};
};

}  // namespace reside::detail
