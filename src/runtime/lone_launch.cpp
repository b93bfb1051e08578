// The part of Engine behind Mesh::launch: one task as a kernel on the caller's stream.
//
// Events order such a lone launch after the mesh's earlier work and before its later work. A launch
// that a graph captures has no number and no order, since the host never learns when it runs.
#include "runtime/engine.hpp"
#include "support/text.hpp"

namespace reside::detail {

/// What a graph keeps alive.
struct Engine::Captured {
  /// A replay's fault must reach the buffers while the engine still knows them.
  // NOLINTNEXTLINE(bugprone-exception-escape): only if wording a fault runs out of memory.
  ~Captured() {
    const Lock lock(engine->mutex_);
    engine->notice_fault();
  }

  std::shared_ptr<Engine> engine;
  std::shared_ptr<LoneLaunch> launch;
};

Engine::Refusal Engine::launch_lone(Stream stream, Request& request) {
  if (!request.task->grid)
    refuse("only a grid task can be launched, and {} is a node task. Submit it.",
           to_string(*request.task));
  request.call.deadline_ns = settings_->deadline_ns;
  request.call.route = kLoneTicket + request.task->index;
  auto launch = std::make_shared<LoneLaunch>(LoneLaunch{0, request.call, {}});
  for (const Argument& argument : request.arguments) {
    if (const RawBuffer* buffer = Internals::buffer(argument))
      launch->buffers.push_back(Internals::storage(*buffer));
  }
  if (!backend_.has_streams()) backend_.is_busy(stream);
  roster_.reap();
  if (backend_.is_capturing(stream)) return capture_lone(stream, request, launch);

  for (MemoryWait wait;; wait.wait(request, stream, Seconds::max())) {
    const Roster::Lock turn = roster_.lock();
    roster_.park_if_crowded();
    const Lock lock(mutex_);
    if (sealed_) return Refusal::sealed;
    throw_if_halted();
    {
      const std::scoped_lock regions(region_lock());
      if (!wait.is_over(request, *this)) continue;
      for (const Request::Buffer& buffer : request.buffers())
        buffer.region->use_by(*this).launches[buffer.usage] = lone_.count() + 1;
    }
    start_lone(stream, launch);
    break;
  }
  if (!backend_.has_streams()) {
    await_lone(launch->number, Seconds::max());
    throw_if_faulted();
    if (!residency_->lone_has_ended(launch->number))
      throw Cancelled("the launch was cancelled: the mesh was reset before the task ended");
  }
  Lock lock(mutex_);
  retire_lone(lock);
  return Refusal::none;
}

void Engine::start_lone(Stream stream, const std::shared_ptr<LoneLaunch>& launch) {
  close_launch();
  const bool idle =
      queue_.first_pending() == queue_.next_ticket() && residency_->lone_has_ended(lone_.count());
  lone_.add_to_stream(launch);
  known_asleep_ = false;
  try {
    if (!idle) residency_->kernel().precede(stream);
    residency_->launch_lone(stream, launch->call, launch->number);
    residency_->kernel().follow(stream);
  } catch (const Error& error) {
    fail_to_launch(launch->call.route, error);
    fault_->raise();
  }
  note_stream_wait(stream);
  woken_.notify_one();
}

Engine::Refusal Engine::capture_lone(Stream stream, const Request& request,
                                     const std::shared_ptr<LoneLaunch>& launch) {
  auto kept = std::make_shared<Captured>(shared_from_this(), launch);
  const Roster::Lock turn = roster_.lock();
  roster_.park_if_crowded();
  const Lock lock(mutex_);
  if (sealed_) return Refusal::sealed;
  throw_if_halted();
  close_launch();
  backend_.when_graph_ends(
      stream, [&roster = roster_, kept]() mutable { roster.release_later(std::move(kept)); });
  lone_.add_to_graph(launch);
  residency_->launch_lone(stream, launch->call, 0);
  // So that a copy from one of the buffers asks this mesh for its fault.
  const std::scoped_lock regions(region_lock());
  for (const Request::Buffer& buffer : request.buffers()) buffer.region->use_by(*this);
  return Refusal::none;
}

bool Engine::await_lone(u64 number, Seconds timeout) {
  return await_condition([&] { return abandoned_ || residency_->lone_has_ended(number); }, timeout);
}

void Engine::retire_lone(Lock& lock) {
  while (std::shared_ptr<LoneLaunch> ended = lone_.take_ended()) {
    lock.unlock();
    ended.reset();
    lock.lock();
  }
}

std::shared_ptr<SharedFault> Engine::notice_stale_replay() {
  if (!replaced_ || !residency_->take_refused_replay()) return nullptr;
  auto fault = std::make_shared<SharedFault>(
      Fault("a graph was replayed after its mesh had been reset or upgraded, so its launch did "
            "not run\n  Capture the graph again.",
            Fault::Kind::usage, {}));
  fault->detach();
  lone_.damage_buffers(fault);
  return fault;
}

}  // namespace reside::detail
