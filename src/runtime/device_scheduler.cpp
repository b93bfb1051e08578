#include "runtime/device_scheduler.hpp"

#include "support/text.hpp"

namespace reside::detail {

DeviceScheduler& DeviceScheduler::of(Backend& backend) {
  // A list that needs no lock, which a fork could copy while it is held.
  static constinit std::atomic<DeviceScheduler*> newest = nullptr;
  for (DeviceScheduler* first = newest;;) {
    for (DeviceScheduler* each = first; each != nullptr; each = each->older_) {
      if (&each->backend_ == &backend && !each->process_.is_ancestor()) return *each;
    }
    std::unique_ptr<DeviceScheduler> made(new DeviceScheduler(backend, first));
    if (!newest.compare_exchange_strong(first, made.get())) continue;
    // After the driver's own handlers, so that it runs before them.
    std::atexit([] {
      for (DeviceScheduler* each = newest; each != nullptr; each = each->older_) {
        if (!each->process_.is_ancestor()) each->interrupt_all();
      }
    });
    return *made.release();
  }
}

void DeviceScheduler::interrupt_all() {
  // Another thread may hold the lock for as long as a task runs.
  Lock lock(mutex_, std::defer_lock);
  for (const HostBackoff backoff; !lock.try_lock(); backoff.pause()) {
    if (backoff.elapsed() > Seconds(0.1)) return;
  }
  for (const Member& member : members_) member.engine->interrupt();
}

bool DeviceScheduler::Member::is_running() {
  const u64 launches = engine->all_launches();
  if (ended_launches != launches && !engine->loaded().running()) ended_launches = launches;
  return ended_launches != launches;
}

bool DeviceScheduler::is_idle() {
  return closed_but_running_.empty() && std::ranges::none_of(members_, &Member::is_running);
}

bool DeviceScheduler::any_engine(bool (Engine::*is_so)() const) const {
  return std::ranges::any_of(closed_but_running_, is_so) ||
         std::ranges::any_of(members_, is_so, &Member::engine);
}

bool DeviceScheduler::has_runaway() {
  const Lock lock(mutex_, std::try_to_lock);
  return lock && any_engine(&Engine::seems_runaway);
}

void DeviceScheduler::await_idle_device() {
  for (const Member& member : members_) member.engine->park();
  for (const HostBackoff backoff;; backoff.pause()) {
    drop_ended();
    if (any_engine(&Engine::is_runaway)) {
      refuse(
          "a task on {} passed its deadline and can't be stopped, and the driver loads no program "
          "while a kernel runs. End the process, or wait for that task.",
          backend_.info().id);
    }
    if (is_idle()) return unload_discarded();
  }
}

std::shared_ptr<Engine> DeviceScheduler::load(
    const std::function<std::unique_ptr<Engine>()>& make) {
  reap();
  const Lock lock(mutex_);
  if (backend_.traits().is_gpu) await_idle_device();
  const ForkGuard guard;
  std::shared_ptr<Engine> engine(make().release(), [this](Engine* last) { destroy(last); });
  members_.push_back({engine.get()});
  return engine;
}

Turn DeviceScheduler::take_turn(const Engine& engine) {
  Turn turn{Lock(mutex_), {}};
  std::vector<Engine*> others;
  double share = engine.loaded().share();
  unsigned nodes = engine.loaded().nodes();
  for (Member& member : members_) {
    Engine* other = member.engine;
    if (other == &engine || other->is_runaway() || !member.is_running()) continue;
    others.push_back(other);
    share += other->loaded().share();
    nodes += other->loaded().nodes();
  }
  if (share <= 1 || nodes <= backend_.info().multiprocessors) return turn;
  for (Engine* other : others) {
    other->park();
    turn.rivals.push_back(&other->loaded().kernel());
  }
  return turn;
}

DeviceScheduler::Lock DeviceScheduler::make_room() {
  Lock lock(mutex_);
  double share = 0;
  for (const Member& member : members_) share += member.engine->loaded().share();
  if (share <= 1) return lock;
  for (const Member& member : members_) member.engine->park();
  return lock;
}

void DeviceScheduler::withdraw(const std::shared_ptr<Engine>& engine, bool ended) {
  const Lock lock(mutex_);
  std::erase_if(members_, [&](const Member& member) { return member.engine == engine.get(); });
  if (!ended) closed_but_running_.push_back(engine);
}

/// Where unloading its kernel could wait for another, that is left to the next load or `tidy`.
void DeviceScheduler::destroy(Engine* engine) {
  if (engine->inherited()) return;  // That would wait for threads that only the parent has.
  std::unique_ptr<LoadedKernel> kernel = std::unique_ptr<Engine>(engine)->give_up_kernel();
  if (!backend_.traits().is_gpu) {
    const ForkGuard guard;
    return kernel.reset();
  }
  kernel->drop_scratch();
  discard(std::move(kernel));
}

void DeviceScheduler::discard(std::shared_ptr<void> leftover) {
  const std::scoped_lock lock(leftovers_mutex_);
  discarded_.push_back(std::move(leftover));
}

void DeviceScheduler::unload_discarded() {
  std::vector<std::shared_ptr<void>> discarded;
  const std::scoped_lock lock(leftovers_mutex_);
  discarded.swap(discarded_);
}

void DeviceScheduler::release_later(std::shared_ptr<void> kept) {
  const std::scoped_lock lock(leftovers_mutex_);
  released_.push_back(std::move(kept));
}

void DeviceScheduler::drop_ended() {
  std::erase_if(closed_but_running_, [](const auto& engine) { return engine->has_ended(); });
}

void DeviceScheduler::reap() {
  std::vector<std::shared_ptr<void>> released;
  {
    const std::scoped_lock lock(leftovers_mutex_);
    released.swap(released_);
  }
  if (const Lock lock(mutex_, std::try_to_lock); lock) drop_ended();
}

void DeviceScheduler::tidy() {
  reap();
  if (const Lock lock(mutex_, std::try_to_lock); lock && is_idle()) unload_discarded();
}

}  // namespace reside::detail
