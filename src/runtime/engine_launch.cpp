// The part of Engine behind Mesh::launch: one task as a kernel on the caller's stream.
//
// Events order such a lone launch after the mesh's earlier work and before its later work. A launch
// that a graph captures has no number and no order, since the host never learns when it runs.
#include "runtime/engine.hpp"
#include "support/text.hpp"

namespace reside::detail {

std::shared_ptr<LoneLaunch> Engine::make_lone_launch(const Request& request) const {
  if (!request.task->grid)
    refuse("only a grid task can be launched, and {} is a node task. Submit it.",
           to_string(*request.task));
  auto launch = std::make_shared<LoneLaunch>(LoneLaunch{0, request.call, {}, {}});
  if (const std::span<const u64> extra = request.extra_words(); !extra.empty()) {
    launch->extra.resize(kExtraWords);
    std::ranges::copy(extra, launch->extra.begin());
  }
  launch->call.deadline_ns = settings_->deadline_ns;
  launch->call.route = kLoneTicket + request.task->index;
  request.each_buffer([&](const auto& storage) { launch->buffers.push_back(storage); });
  return launch;
}

Engine::Obstacle Engine::launch_lone(Stream stream, const Request& request,
                                     const std::shared_ptr<LoneLaunch>& launch, MemoryWait& wait) {
  const Lock lock(mutex_);
  if (!state_.takes_work()) return Obstacle::sealed;
  throw_if_halted();
  {
    const std::scoped_lock regions(region_lock());
    if (!wait.is_over(request, *this)) return Obstacle::other_mesh;
    for (const Request::Buffer& buffer : request.buffers())
      buffer.region->use_by(*this).launches[buffer.usage] = lone_.count() + 1;
  }
  close_launch();
  const bool in_order =
      stream_waits_for(stream, queue_.next_ticket(), lone_.count()) || !first_pending();
  lone_.add_to_stream(launch);
  try {
    if (!in_order) loaded_->kernel().precede(stream);
    loaded_->launch_lone(stream, launch->call, launch->extra, launch->number);
    loaded_->kernel().follow(stream);
  } catch (const Error& error) {
    fail_to_launch(launch->call.route, error);
    fault_->raise();
  }
  note_stream_wait(stream);
  launched_.notify_one();
  return Obstacle::none;
}

Engine::Obstacle Engine::capture_lone(Stream stream, const Request& request,
                                      const std::shared_ptr<LoneLaunch>& launch) {
  if (loaded_->keeps_memory()) {
    refuse(
        "a mesh with kept_bytes can't be captured in a graph: a replay could run while the "
        "resident nodes hold that memory. Use scratch, or launch without a graph.");
  }
  const Lock lock(mutex_);
  if (!state_.takes_work()) return Obstacle::sealed;
  throw_if_halted();
  close_launch();
  lone_.add_to_graph(launch);
  loaded_->launch_lone(stream, launch->call, launch->extra, 0);
  // So that a copy from one of the buffers asks this mesh for its fault.
  const std::scoped_lock regions(region_lock());
  for (const Request::Buffer& buffer : request.buffers()) buffer.region->use_by(*this);
  return Obstacle::none;
}

void Engine::finish_lone(const LoneLaunch& launch) {
  if (!backend_.traits().is_gpu) {
    await_lone(launch.number, Seconds::max());
    throw_if_faulted();
    if (!loaded_->lone_has_ended(launch.number))
      throw Cancelled("the launch was cancelled: the mesh was reset before the task ended");
  }
  Lock lock(mutex_);
  retire_lone(lock);
}

bool Engine::await_lone(u64 number, Seconds timeout) {
  return await_condition([&] { return state_.has_stopped() || loaded_->lone_has_ended(number); },
                         timeout);
}

void Engine::retire_lone(Lock& lock) {
  while (std::shared_ptr<LoneLaunch> ended = lone_.take_ended()) {
    lock.unlock();
    ended.reset();
    lock.lock();
  }
}

std::shared_ptr<SharedFault> Engine::check_for_stale_replay() {
  if (!state_.closed() || !loaded_->take_refused_replay()) return nullptr;
  auto fault = std::make_shared<SharedFault>(
      Fault("a graph was replayed after its mesh had faulted, or been reset or upgraded, so its "
            "launch did not run\n  Capture the graph again.",
            Fault::Kind::usage, {}));
  fault->detach();
  lone_.damage_buffers(fault);
  return fault;
}

void Engine::throw_if_replayed() {
  const Lock lock(mutex_);
  if (const std::shared_ptr<SharedFault> fault = check_for_stale_replay()) fault->raise();
}

}  // namespace reside::detail
