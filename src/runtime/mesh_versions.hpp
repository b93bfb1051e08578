// The versions of one mesh, through resets and upgrades.
#pragma once

#include "runtime/dispatch.hpp"
#include "runtime/exchanges.hpp"
#include "runtime/services.hpp"
#include "runtime/supervisor.hpp"
#include "runtime/workspace.hpp"

namespace reside::detail {

class MeshVersions {
 public:
  MeshVersions(Backend& backend, const Program& program, const Constants& constants,
               Seconds deadline, MeshMode mode);
  ~MeshVersions();
  MeshVersions(const MeshVersions&) = delete;
  MeshVersions& operator=(const MeshVersions&) = delete;

  bool inherited() const { return process_.is_ancestor(); }

  std::shared_ptr<Engine> engine() const {
    if (inherited()) refuse_inherited_mesh();
    const std::scoped_lock lock(engine_mutex_);
    return present_.engine;
  }

  /// Throws Error unless the engine can take the request. `stream` is for a lone launch.
  void check(const Engine& engine, Request& request, std::optional<Stream> stream = {}) {
    const Interface::Task& task = engine.interface().task(request.name);
    engine.check(request, task);
    if (!task.has_workspace) return;
    // Its size goes by arguments that are known to fit, and its address is then one of them.
    workspace_.provide(request, task, engine, stream);
    engine.check(request, task);
  }

  /// Returns nothing, and queues nothing, after a wait of `timeout`.
  std::optional<Ticket> submit(Request& request, Seconds timeout);

  /// While it is held, the engine stays. Throws Error if the mesh is closed.
  std::unique_lock<std::mutex> lock_for_change();

  /// For a caller that found the engine sealed.
  void await_change() { static_cast<void>(lock_for_change()); }

  /// After its wait, it throws the present version's fault, or else that a graph has replayed an
  /// earlier one.
  void drain();
  void close();

  Backend& backend() const { return backend_; }
  DeviceScheduler& scheduler() const { return scheduler_; }
  Services& services() { return services_; }
  Exchanges& exchanges() { return exchanges_; }
  const Links& links() const { return *mode_.links; }
  MeshSettings& settings() const { return *settings_; }

  void reset();

  /// Without a program, `constants` are added to the present ones.
  void upgrade(const Program* program, Constants constants);
  void rollback();

 private:
  struct Version {
    Program program;
    Constants constants;
    unsigned nodes = 0;
    Built built;
  };

  /// An engine that takes tasks.
  struct Running {
    std::shared_ptr<Engine> engine;
    std::unique_ptr<Supervisor> supervisor;
  };

  std::unique_lock<std::mutex> lock_for_upgrade();
  Version compile(const Program& program, const Constants& constants) const;
  Running load(const Version& version, const MeshMode& mode, std::shared_ptr<void> view);
  void run_init(Engine& engine);
  void retire(Running& stopped);
  void change_to(const Version& version, bool cancels);

  Backend& backend_;
  DeviceScheduler& scheduler_ = DeviceScheduler::of(backend_);
  const MeshMode mode_;
  const std::shared_ptr<MeshSettings> settings_ = std::make_shared<MeshSettings>();
  const OwningProcess process_;
  const int exceptions_at_load_ = std::uncaught_exceptions();
  Workspace workspace_{backend_};
  std::mutex change_mutex_;
  Version version_;
  std::optional<Version> earlier_;
  Services services_{*this};
  Exchanges exchanges_{*this};
  mutable SpinLock engine_mutex_;
  Running present_;  ///< Changing its engine takes both locks.
  std::vector<std::weak_ptr<Engine>>
      replaced_;  ///< Graphs may keep them. Guarded by `engine_mutex_`.
};

}  // namespace reside::detail
