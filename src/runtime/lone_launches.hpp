// The launches that a mesh has given to streams and graphs, and the buffers that they keep alive.
#pragma once

#include <deque>

#include "runtime/loaded_kernel.hpp"

namespace reside::detail {

struct LoneLaunch {
  u64 number;  ///< As in Launch.
  Call call;
  std::vector<u64> extra;  ///< None, or kExtraWords.
  std::vector<std::shared_ptr<Storage>> buffers;
};

/// The caller serialises all calls. None of them calls the driver.
class LoneLaunches {
 public:
  explicit LoneLaunches(const LoadedKernel& loaded) : loaded_(loaded) {}

  /// How many have gone to streams, which is also the latest one's number.
  u64 count() const { return count_; }

  void add_to_stream(const std::shared_ptr<LoneLaunch>& launch) {
    launch->number = ++count_;
    streamed_.push_back(launch);
  }

  /// Its graph owns it.
  void add_to_graph(const std::shared_ptr<LoneLaunch>& launch) {
    std::erase_if(captured_, [](const auto& earlier) { return earlier.expired(); });
    captured_.push_back(launch);
  }

  /// The first in a stream that has not ended, or null.
  const LoneLaunch* first_pending() const {
    const auto first = std::ranges::partition_point(
        streamed_, [&](const auto& launch) { return has_ended(*launch); });
    return first == streamed_.end() ? nullptr : first->get();
  }

  /// Whether a stream or a graph may still run one.
  bool may_run() const {
    return first_pending() != nullptr ||
           !std::ranges::all_of(captured_, &std::weak_ptr<LoneLaunch>::expired);
  }

  /// Removes the first in a stream if it has ended, for the caller to drop outside its lock.
  std::shared_ptr<LoneLaunch> take_ended() {
    if (streamed_.empty() || !has_ended(*streamed_.front())) return nullptr;
    std::shared_ptr<LoneLaunch> ended = std::move(streamed_.front());
    streamed_.pop_front();
    return ended;
  }

  void drop_buffers() { streamed_.clear(); }

  /// Gives a fault to the buffers of all that may still run.
  void damage_buffers(const std::shared_ptr<SharedFault>& fault) const {
    const auto damage = [&](const LoneLaunch& launch) {
      for (const std::shared_ptr<Storage>& buffer : launch.buffers) {
        if (buffer->region() != nullptr) add_damage(*buffer->region(), fault);
      }
    };
    for (const auto& launch : streamed_) {
      if (!has_ended(*launch)) damage(*launch);
    }
    for (const auto& captured : captured_) {
      if (const auto launch = captured.lock()) damage(*launch);
    }
  }

 private:
  bool has_ended(const LoneLaunch& launch) const { return loaded_.lone_has_ended(launch.number); }

  const LoadedKernel& loaded_;
  u64 count_ = 0;
  std::deque<std::shared_ptr<LoneLaunch>> streamed_;
  std::vector<std::weak_ptr<LoneLaunch>> captured_;
};

}  // namespace reside::detail
