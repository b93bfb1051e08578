// The meshes on one device, and how they take turns.
//
// Whoever launches or loads holds the roster's lock. It comes before any mesh's mutex, and no
// thread takes two of those.
#pragma once

#include <mutex>

#include "runtime/residency.hpp"
#include "support/fork.hpp"

namespace reside::detail {

class Engine;

class Roster {
 public:
  using Lock = std::unique_lock<std::mutex>;

  /// It lasts as long as the process, at whose exit it asks every mesh to stop.
  static Roster& of(Backend& backend);

  Lock lock() { return Lock(mutex_); }

  /// Also parks every mesh and waits for its tasks, where a load would otherwise wait for ever
  /// behind a busy one. Throws Error if a kernel can't be stopped.
  Lock lock_for_load();

  /// It and the next two need the lock.
  void enrol(Engine& engine) { engines_.push_back(&engine); }

  /// Returns the meshes whose launches the next one of `engine` must follow.
  std::vector<Engine*> park_rivals_of(const Engine& engine);

  /// For a launch on a stream that may be capturing, so it makes no driver call.
  void park_if_crowded();

  /// For a closed engine. One whose launches have not ended is kept, with all that the kernel can
  /// reach.
  void withdraw(const std::shared_ptr<Engine>& engine, bool ended);

  /// Where freeing it could wait for a kernel, keeps it until the next load or `tidy`.
  void discard(std::unique_ptr<Residency> residency);

  /// Keeps what a graph has let go until the next `reap`. It calls no driver.
  void release_later(std::shared_ptr<void> kept);

  /// Lets go of that, and of closed engines whose launches have ended. It waits for no kernel.
  void reap();

  /// Also frees what was discarded, if no mesh is running.
  void tidy();

  /// Whether a kernel that could not be stopped is known to run still. It calls no driver, so a
  /// supervisor may ask.
  bool has_runaway();

  /// Whether anyone is waiting for room on the device.
  bool knocked() const { return knocks_ != 0 && backend_.loads_need_idle(); }

 private:
  friend class Knock;
  Roster(Backend& backend, Roster* older) : backend_(backend), older_(older) {}

  bool any_engine(bool (Engine::*is_so)() const) const;
  void drop_ended();
  void free_discarded();
  void interrupt_all();

  Backend& backend_;
  Roster* older_;
  unsigned fork_depth_ = fork_depth();  ///< A forked child has none of its parent's meshes.
  std::mutex mutex_;
  std::vector<Engine*> engines_;
  std::vector<std::shared_ptr<Engine>> lingering_;
  std::atomic<unsigned> knocks_ = 0;
  std::mutex discarded_mutex_;
  std::vector<std::unique_ptr<Residency>> discarded_;
  std::vector<std::shared_ptr<void>> released_;  ///< Also guarded by `discarded_mutex_`.
};

/// While one lasts, the device's meshes park every millisecond or so.
class Knock {
 public:
  explicit Knock(Roster& roster) : roster_(roster) { ++roster_.knocks_; }
  ~Knock() { --roster_.knocks_; }
  Knock(const Knock&) = delete;
  Knock& operator=(const Knock&) = delete;

 private:
  Roster& roster_;
};

}  // namespace reside::detail
