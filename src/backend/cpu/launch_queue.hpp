// What a stream is to a GPU: it runs a kernel's launches in order, on a thread of its own.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace reside::detail {

class LaunchQueue {
 public:
  LaunchQueue();

  /// Waits for all launches.
  ~LaunchQueue();
  LaunchQueue(const LaunchQueue&) = delete;
  LaunchQueue& operator=(const LaunchQueue&) = delete;

  void add(std::function<void()> launch);

  /// Makes later launches wait for those that `other` has so far.
  void follow(const LaunchQueue& other);
  bool idle() const;

 private:
  /// Outlives its queue while another follows that.
  struct State {
    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::function<void()>> waiting;
    std::uint64_t added = 0;
    std::uint64_t ended = 0;
  };

  void run();

  std::shared_ptr<State> state_ = std::make_shared<State>();
  std::jthread thread_;
};

}  // namespace reside::detail
