// Device memory where the driver has no free in stream order.
#pragma once

#include <algorithm>
#include <map>
#include <mutex>

#include "driver/api.hpp"

namespace reside::detail::gpu {

/// A plain free waits for every kernel, and a busy mesh never ends. So a block that is freed while
/// a mesh runs is kept, for another of its size or until no mesh does. All calls need a Current.
class DeferredFrees {
 public:
  explicit DeferredFrees(const Api& api) : api_(api) {}

  /// A block that was kept, or else null.
  void* reuse(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (const auto block = kept_.extract(bytes)) return block.mapped();
    free_if_idle();
    return nullptr;
  }

  void free(void* address, std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    kept_.emplace(bytes, address);
    free_if_idle();
  }

  void add_mesh_stream(Handle stream) {
    const std::scoped_lock lock(mutex_);
    mesh_streams_.push_back(stream);
  }

  void remove_mesh_stream(Handle stream) {
    const std::scoped_lock lock(mutex_);
    std::erase(mesh_streams_, stream);
    free_if_idle();
  }

  /// So that no mesh starts between the look at the streams and the free.
  std::unique_lock<std::mutex> lock_for_launch() { return std::unique_lock(mutex_); }

 private:
  void free_if_idle() {
    const auto busy = [&](Handle stream) { return api_.query_stream(stream) == kNotReady; };
    if (kept_.empty() || std::ranges::any_of(mesh_streams_, busy)) return;
    for (const auto& [bytes, address] : kept_) api_.free(address);
    kept_.clear();
  }

  const Api& api_;
  std::mutex mutex_;
  std::vector<Handle> mesh_streams_;
  std::multimap<std::size_t, void*> kept_;  ///< By size.
};

}  // namespace reside::detail::gpu
