#include "runtime/dispatch.hpp"

namespace reside::detail {
namespace {

struct KeptByGraph {
  /// A replay's fault must reach the buffers while the engine still knows them.
  // NOLINTNEXTLINE(bugprone-exception-escape): only if wording a fault runs out of memory.
  ~KeptByGraph() { engine->notice_fault(); }

  std::shared_ptr<Engine> engine;
  std::shared_ptr<LoneLaunch> launch;
};

}  // namespace

Dispatched dispatch_lone(DeviceScheduler& scheduler, Backend& backend, Engine& engine,
                         Stream stream, const Request& request) {
  using Obstacle = Engine::Obstacle;
  const std::shared_ptr<LoneLaunch> launch = engine.make_lone_launch(request);
  scheduler.reap();
  if (backend.is_capturing(stream)) {
    auto kept = std::make_shared<KeptByGraph>(engine.shared_from_this(), launch);
    backend.when_graph_ends(
        stream, [&scheduler, kept]() mutable { scheduler.release_later(std::move(kept)); });
    const DeviceScheduler::Lock lock = scheduler.make_room();
    const bool captured = engine.capture_lone(stream, request, launch) == Obstacle::none;
    return captured ? Dispatched::all : Dispatched::sealed;
  }
  for (MemoryWait wait;; wait.wait(request, stream, Seconds::max())) {
    const DeviceScheduler::Lock lock = scheduler.make_room();
    const Obstacle obstacle = engine.launch_lone(stream, request, launch, wait);
    if (obstacle == Obstacle::sealed) return Dispatched::sealed;
    if (obstacle == Obstacle::none) break;
  }
  engine.finish_lone(*launch);
  return Dispatched::all;
}

}  // namespace reside::detail
