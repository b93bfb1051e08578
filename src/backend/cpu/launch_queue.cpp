#include "backend/cpu/launch_queue.hpp"

namespace reside::detail {

LaunchQueue::LaunchQueue() : thread_([this] { run(); }) {}
LaunchQueue::~LaunchQueue() { add(nullptr); }

void LaunchQueue::add(std::function<void()> launch) {
  const std::scoped_lock lock(state_->mutex);
  state_->waiting.push_back(std::move(launch));
  ++state_->added;
  state_->changed.notify_all();
}

void LaunchQueue::follow(const LaunchQueue& other) {
  std::unique_lock lock(other.state_->mutex);
  const std::uint64_t count = other.state_->added;
  lock.unlock();
  add([leader = other.state_, count] {
    std::unique_lock waiting(leader->mutex);
    leader->changed.wait(waiting, [&] { return leader->ended >= count; });
  });
}

bool LaunchQueue::idle() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->ended == state_->added;
}

void LaunchQueue::run() {
  State& state = *state_;
  for (std::unique_lock lock(state.mutex);;) {
    state.changed.wait(lock, [&] { return !state.waiting.empty(); });
    const std::function<void()> launch = std::move(state.waiting.front());
    state.waiting.pop_front();
    if (!launch) return;
    lock.unlock();
    launch();
    lock.lock();
    ++state.ended;
    state.changed.notify_all();
  }
}

}  // namespace reside::detail
