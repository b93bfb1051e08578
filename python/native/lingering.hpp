// Whether a mesh should stay resident after a short task on a framework's array.
#pragma once

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <utility>

namespace reside::python {

/// Staying saves a launch if the next task comes soon. If the caller synchronises the device first,
/// it costs the whole park delay. So each stay in vain doubles the tasks before the next try.
class Lingering {
 public:
  /// `launch` is the number of the one that took this task.
  bool pays(std::uint64_t launch) {
    constexpr unsigned kLongestPause = 255;
    const std::scoped_lock lock(mutex_);
    if (const std::uint64_t stayed_in = std::exchange(stayed_in_, 0); stayed_in != 0)
      left_ = pause_ = launch == stayed_in ? 0 : std::min(2 * pause_ + 1, kLongestPause);
    if (left_ == 0) {
      stayed_in_ = launch;
      return true;
    }
    --left_;
    return false;
  }

 private:
  std::mutex mutex_;
  std::uint64_t stayed_in_ = 0;
  unsigned pause_ = 0;
  unsigned left_ = 0;
};

}  // namespace reside::python
