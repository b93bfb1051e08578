// Getting a caller's requests into an engine, through whatever stands in their way.
#pragma once

#include "runtime/device_scheduler.hpp"

namespace reside::detail {

enum class Dispatched { all, timed_out, sealed };

/// Queues checked requests from the front, removes them, and gives each one's ticket to `take`.
/// `timeout` is for each wait for room in the queue or for another mesh's tasks.
template <class Take>
Dispatched dispatch(DeviceScheduler& scheduler, Engine& engine, std::span<Request>& requests,
                    Seconds timeout, MemoryWait& wait, const Take& take) {
  for (Turn turn;;) {
    switch (engine.submit(requests, turn, wait, take)) {
      case Engine::Obstacle::none: return Dispatched::all;
      case Engine::Obstacle::sealed: return Dispatched::sealed;
      case Engine::Obstacle::needs_turn: turn = scheduler.take_turn(engine); break;
      case Engine::Obstacle::queue_full:
        if (!engine.await_room(timeout)) return Dispatched::timed_out;
        break;
      case Engine::Obstacle::other_mesh:
        if (!wait.wait(requests[0], requests[0].options->after_stream, timeout))
          return Dispatched::timed_out;
        break;
    }
  }
}

/// Gives a checked request to a caller's stream, or to the graph that the stream is capturing.
Dispatched dispatch_lone(DeviceScheduler& scheduler, Backend& backend, Engine& engine,
                         Stream stream, const Request& request);

}  // namespace reside::detail
