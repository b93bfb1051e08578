// The versions of one mesh, through resets and upgrades.
#pragma once

#include "runtime/engine.hpp"

namespace reside::detail {

class Lineage {
 public:
  Lineage(Backend& backend, const Program& program, const Constants& constants, Seconds deadline,
          MeshMode mode);
  ~Lineage();
  Lineage(const Lineage&) = delete;
  Lineage& operator=(const Lineage&) = delete;

  bool inherited() const { return fork_depth_ != fork_depth(); }

  std::shared_ptr<Engine> engine() const {
    if (inherited()) refuse_inherited_mesh();
    const std::scoped_lock lock(engine_mutex_);
    return engine_;
  }

  /// For a caller that found the engine sealed. Throws Error if the mesh is closed.
  void await_change() { static_cast<void>(lock_for_change()); }

  /// The present version's, or else that a graph has replayed an earlier one.
  void throw_faults();
  void close();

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

  std::unique_lock<std::mutex> lock_for_change();
  Version compile(const Program& program, const Constants& constants) const;
  std::shared_ptr<Engine> load(const Version& version, const MeshMode& mode,
                               std::shared_ptr<Memory> view);
  void change_to(const Version& version, bool cancels);

  Backend& backend_;
  const MeshMode mode_;
  const std::shared_ptr<MeshSettings> settings_ = std::make_shared<MeshSettings>();
  const unsigned fork_depth_ = fork_depth();
  const int exceptions_at_load_ = std::uncaught_exceptions();
  std::mutex change_mutex_;
  bool closed_ = false;
  Version version_;
  mutable SpinLock engine_mutex_;
  std::shared_ptr<Engine> engine_;
  std::vector<std::weak_ptr<Engine>> replaced_;  ///< Graphs may keep them. Guarded like `engine_`.
};

}  // namespace reside::detail
