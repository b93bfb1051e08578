// How a call waits on the host for tasks that were given its memory.
#pragma once

#include "runtime/request.hpp"

namespace reside::detail {

/// For a task or launch that must come after another mesh's. It reserves its regions while it
/// waits, so that a mesh which is fed without pause can't keep it out.
class MemoryWait {
 public:
  MemoryWait() = default;
  ~MemoryWait() {
    if (number_ == 0) return;
    const std::scoped_lock lock(region_lock());
    end();
  }
  MemoryWait(const MemoryWait&) = delete;
  MemoryWait& operator=(const MemoryWait&) = delete;

  /// Whether the request has nothing left to wait for outside `engine`. If so, it must be recorded
  /// before the regions' lock, which this needs, is given up. Throws a fault that has damaged the
  /// memory, unless somebody has had it already.
  bool is_over(const Request& request, const Engine& engine);

  /// Waits, with no lock held, for what `is_over` has found. It skips what `stream`, which the
  /// request comes after, is known to wait for. Returns false at the timeout.
  bool wait(const Request& request, const std::optional<Stream>& stream, Seconds timeout);

 private:
  bool is_reserved_earlier(const Region& region, Usage usage) const;
  bool look_closely(const Request& request, const Engine& engine);
  void end();

  u64 number_ = 0;  ///< The order in which waits began, or 0 before this one has.
  std::vector<Region*> reserved_;
  std::vector<MeshUse> awaited_;
};

/// For a copy: it waits for all that has been given any of the memory so far, and throws the fault
/// of one of those tasks.
void await_users(const Storage& storage);

}  // namespace reside::detail
