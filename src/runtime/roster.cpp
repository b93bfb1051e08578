#include "runtime/roster.hpp"

#include "runtime/engine.hpp"
#include "support/text.hpp"

namespace reside::detail {

Roster& Roster::of(Backend& backend) {
  // A list that needs no lock, which a fork could copy while it is held.
  static constinit std::atomic<Roster*> newest = nullptr;
  for (Roster* first = newest;;) {
    for (Roster* each = first; each != nullptr; each = each->older_) {
      if (&each->backend_ == &backend && each->fork_depth_ == fork_depth()) return *each;
    }
    std::unique_ptr<Roster> made(new Roster(backend, first));
    if (!newest.compare_exchange_strong(first, made.get())) continue;
    // After the driver's own handlers, so that it runs before them.
    std::atexit([] {
      for (Roster* each = newest; each != nullptr; each = each->older_) {
        if (each->fork_depth_ == fork_depth()) each->interrupt_all();
      }
    });
    return *made.release();
  }
}

void Roster::interrupt_all() {
  // Another thread may hold the lock for as long as a task runs.
  Lock lock(mutex_, std::defer_lock);
  for (const Patience patience; !lock.try_lock(); patience.rest()) {
    if (patience.elapsed() > Seconds(0.1)) return;
  }
  for (Engine* engine : engines_) engine->interrupt();
}

void Roster::drop_ended() {
  std::erase_if(lingering_, [](const auto& engine) { return engine->has_ended(); });
}

bool Roster::any_engine(bool (Engine::*is_so)() const) const {
  return std::ranges::any_of(lingering_, is_so) || std::ranges::any_of(engines_, is_so);
}

bool Roster::has_runaway() {
  const Lock lock(mutex_, std::try_to_lock);
  return lock && any_engine(&Engine::seems_runaway);
}

Roster::Lock Roster::lock_for_load() {
  reap();
  Lock lock(mutex_);
  if (!backend_.loads_need_idle()) return lock;
  for (Engine* engine : engines_) engine->park();
  for (const Patience patience;; patience.rest()) {
    drop_ended();
    if (any_engine(&Engine::is_runaway)) {
      refuse(
          "a task on {} passed its deadline and can't be stopped, and the driver loads no program "
          "while a kernel runs. End the process, or wait for that task.",
          backend_.info().id);
    }
    if (lingering_.empty() && std::ranges::none_of(engines_, &Engine::awake)) break;
  }
  free_discarded();
  return lock;
}

std::vector<Engine*> Roster::park_rivals_of(const Engine& engine) {
  std::vector<Engine*> others;
  double share = engine.residency().share();
  unsigned nodes = engine.residency().nodes();
  bool exclusive = engine.exclusive();
  for (Engine* other : engines_) {
    if (other == &engine || other->is_runaway() || !other->awake()) continue;
    others.push_back(other);
    share += other->residency().share();
    nodes += other->residency().nodes();
    exclusive = exclusive || other->exclusive();
  }
  if (!exclusive && (share <= 1 || nodes <= backend_.info().multiprocessors)) return {};
  for (Engine* other : others) other->park();
  return others;
}

void Roster::park_if_crowded() {
  double share = 0;
  for (const Engine* engine : engines_) share += engine->residency().share();
  if (share <= 1) return;
  for (Engine* engine : engines_) engine->park();
}

void Roster::withdraw(const std::shared_ptr<Engine>& engine, bool ended) {
  const Lock lock(mutex_);
  std::erase(engines_, engine.get());
  if (!ended) lingering_.push_back(engine);
}

void Roster::discard(std::unique_ptr<Residency> residency) {
  if (!backend_.loads_need_idle()) {
    const ForkGuard guard;
    return residency.reset();
  }
  residency->drop_scratch();
  const std::scoped_lock lock(discarded_mutex_);
  discarded_.push_back(std::move(residency));
}

void Roster::release_later(std::shared_ptr<void> kept) {
  const std::scoped_lock lock(discarded_mutex_);
  released_.push_back(std::move(kept));
}

void Roster::reap() {
  std::vector<std::shared_ptr<void>> released;
  {
    const std::scoped_lock lock(discarded_mutex_);
    released.swap(released_);
  }
  if (const Lock lock(mutex_, std::try_to_lock); lock) drop_ended();
}

void Roster::tidy() {
  reap();
  const Lock lock(mutex_, std::try_to_lock);
  if (lock && lingering_.empty() && std::ranges::none_of(engines_, &Engine::awake))
    free_discarded();
}

void Roster::free_discarded() {
  std::vector<std::unique_ptr<Residency>> freed;
  const std::scoped_lock lock(discarded_mutex_);
  freed.swap(discarded_);
}

}  // namespace reside::detail
