// A way out of the host's waits, such as for Ctrl-C.
#pragma once

#include <functional>
#include <reside/ticket.hpp>

namespace reside {

/// While it exists, this thread calls `check` every 50 ms of waiting for tasks, for room in a queue
/// or for a stream. What `check` throws ends the wait and leaves the tasks running, and a submit
/// has then queued nothing. In a Mesh's destructor it cancels the tasks, and is dropped.
///
/// `check` runs with no lock held, and may use Reside. Scopes may nest, and an empty `check` turns
/// an outer one off.
class InterruptibleWaits {
 public:
  explicit InterruptibleWaits(std::function<void()> check);
  ~InterruptibleWaits();
  InterruptibleWaits(const InterruptibleWaits&) = delete;
  InterruptibleWaits& operator=(const InterruptibleWaits&) = delete;

  /// Whether this thread has a `check`.
  static bool active();

  /// For a wait of your own: calls this thread's `check` if that is due.
  static void poll();

 private:
  std::function<void()> check_;
  std::chrono::steady_clock::time_point due_{};  ///< Set by the first poll.
  InterruptibleWaits** innermost_;
  InterruptibleWaits* outer_;
};

}  // namespace reside
