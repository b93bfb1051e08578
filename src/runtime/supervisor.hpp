// The thread that parks a mesh when it idles or is in the way, backs up its deadlines, and
// shows it to `reside top`.
#pragma once

#include "runtime/device_scheduler.hpp"
#include "runtime/monitor.hpp"

namespace reside::detail {

class Supervisor {
 public:
  /// It runs until the engine is closed, which the destructor waits for.
  Supervisor(Engine& engine, DeviceScheduler& scheduler)
      : engine_(engine), scheduler_(scheduler), thread_([this] { run(); }) {}

 private:
  using Clock = Engine::Clock;

  /// How long a condition has held, as seen from time to time.
  class ConditionTimer {
   public:
    /// Negative while it doesn't hold.
    Seconds update(bool holds) {
      const Clock::time_point now = Clock::now();
      if (!std::exchange(held_, holds) || !holds) since_ = now;
      return holds ? now - since_ : Seconds(-1);
    }

   private:
    bool held_ = false;
    Clock::time_point since_;
  };

  void run();
  void show(const Engine::Progress& progress);
  void watch_deadline(const std::optional<Engine::Pending>& pending);
  bool should_park(const Engine::Progress& progress, Seconds park_delay);

  Engine& engine_;
  DeviceScheduler& scheduler_;
  u64 stage_ = ~u64{0};  ///< Engine::Pending::stage, and since when it has been that.
  Clock::time_point stage_since_;
  u64 next_ticket_ = 0;
  ConditionTimer idle_;
  ConditionTimer late_to_start_;
  ConditionTimer in_the_way_;
  std::optional<RoomRequest> room_;
  Monitored row_{MonitorRow::Kind::mesh, engine_.manifest().name, engine_.device().id,
                 engine_.loaded().nodes()};
  Clock::time_point shown_at_ = Clock::now();
  unsigned busy_nodes_ = 0;  ///< Then.
  std::jthread thread_;
};

}  // namespace reside::detail
