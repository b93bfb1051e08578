// The host's side of <reside/device/workspace.hpp>.
#pragma once

#include "runtime/engine.hpp"

namespace reside::detail {

/// One buffer serves all of a mesh's tasks, since grid tasks run one at a time. A task keeps the
/// one that it was given, so a larger one can take its place at any time.
class Workspace {
 public:
  explicit Workspace(Backend& backend) : backend_(backend) {}

  /// Gives the request a workspace that is large enough. Nothing can be allocated while `stream` is
  /// capturing a graph.
  void provide(Request& request, const Interface::Task& task, const Engine& engine,
               std::optional<Stream> stream = {});

  void release() { replace(nullptr); }

 private:
  void replace(std::shared_ptr<const RawBuffer> buffer);

  Backend& backend_;
  SpinLock lock_;
  std::shared_ptr<const RawBuffer> buffer_;
};

}  // namespace reside::detail
