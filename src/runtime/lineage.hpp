// The versions of one mesh, through resets and upgrades.
#pragma once

#include "runtime/engine.hpp"

namespace reside::detail {

/// For a few instructions. It takes one atomic update where a mutex takes two.
class SpinLock {
 public:
  void lock() {
    while (taken_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { taken_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> taken_ = false;
};

class Lineage {
 public:
  Lineage(Backend& backend, const Program& program, const Constants& constants, Seconds deadline,
          MeshMode mode);
  ~Lineage();
  Lineage(const Lineage&) = delete;
  Lineage& operator=(const Lineage&) = delete;

  std::shared_ptr<Engine> engine() const {
    const std::scoped_lock lock(engine_mutex_);
    return engine_;
  }

  /// For a caller that found the engine sealed.
  void await_change() { const std::scoped_lock lock(change_mutex_); }

  MeshSettings& settings() const { return *settings_; }

  void reset();

  /// Without a program, `constants` are added to the present ones.
  void upgrade(const Program* program, Constants constants);

 private:
  struct Version {
    Program program;
    Constants constants;
    unsigned nodes = 0;
    Built built;
  };

  Version compile(const Program& program, const Constants& constants) const;
  std::shared_ptr<Engine> load(const Version& version, const MeshMode& mode,
                               std::shared_ptr<Memory> view);
  void change_to(const Version& version, bool cancels);

  Backend& backend_;
  const MeshMode mode_;
  const std::shared_ptr<MeshSettings> settings_ = std::make_shared<MeshSettings>();
  std::mutex change_mutex_;
  Version version_;
  mutable SpinLock engine_mutex_;
  std::shared_ptr<Engine> engine_;
};

}  // namespace reside::detail
