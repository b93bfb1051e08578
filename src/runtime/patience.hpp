// How the host waits between two looks at the device.
#pragma once

#include <algorithm>
#include <reside/mesh.hpp>
#include <thread>

namespace reside::detail {

/// Spins while an answer is likely, then yields, and then sleeps for a small share of the time so
/// far.
class Patience {
 public:
  using Clock = std::chrono::steady_clock;

  Seconds elapsed() const { return Clock::now() - start_; }

  /// Returns whether the wait has become a long one.
  bool rest() const {
    const Seconds waited = elapsed();
    if (waited < Seconds(20e-6)) return false;
    if (waited < Seconds(1e-3)) {
      std::this_thread::yield();
      return false;
    }
    std::this_thread::sleep_for(std::min(waited / 64, Seconds(1e-3)));
    return true;
  }

 private:
  Clock::time_point start_ = Clock::now();
};

}  // namespace reside::detail
