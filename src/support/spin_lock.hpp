// A lock for a few instructions.
#pragma once

#include <atomic>
#include <thread>

namespace reside::detail {

/// It takes one atomic update where a mutex takes two.
class SpinLock {
 public:
  void lock() {
    while (taken_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { taken_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> taken_ = false;
};

}  // namespace reside::detail
