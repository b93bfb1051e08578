// The handle of a task that runs without being called.
#pragma once

#include <reside/ticket.hpp>
#include <vector>

namespace reside {
namespace detail {
class RunningService;
class Services;
}  // namespace detail

/// It goes on without its handle, and through resets and upgrades, until it is stopped, its pipe is
/// closed and empty, or its mesh is closed. Any thread may use it.
class Service {
 public:
  struct Counts {
    std::uint64_t runs = 0;    ///< That have ended.
    std::uint64_t missed = 0;  ///< Ticks that passed with no run.
  };

  Counts counts() const;

  /// Whether it has ended within `timeout`. Both throw what holds it up, such as its mesh's Fault.
  bool wait_for(Seconds timeout) const;
  void wait() const { wait_for(Seconds::max()); }

  /// Returns once its last run has ended. Records that it has not served stay in their pipe.
  void stop() const;

 private:
  friend class detail::Services;
  using Shares = std::vector<std::shared_ptr<detail::RunningService>>;
  explicit Service(Shares shares) : shares_(std::move(shares)) {}

  Shares shares_;  ///< More than one only for a C program's batches.
};

}  // namespace reside
