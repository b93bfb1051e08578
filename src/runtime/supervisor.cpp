#include "runtime/supervisor.hpp"

namespace reside::detail {
namespace {

/// How long past a deadline the host leaves the device to report it, which it does more exactly.
constexpr Seconds kDeviceHeadStart{1};

/// Under a watchdog, a launch takes no task after this time.
constexpr Seconds kLongestLaunch{0.1};

constexpr Seconds kLateToStart{2e-3};
constexpr Seconds kShortestTick{100e-6};
constexpr Seconds kLongestTick{2e-3};

}  // namespace

void Supervisor::run() {
  while (!engine_.state().closed()) {
    const Engine::Progress progress = engine_.progress();
    const Seconds park_delay = engine_.settings().park_delay;
    watch_deadline(progress.pending);
    if (should_park(progress, park_delay)) engine_.park();
    show(progress);
    const bool active = engine_.state().resident() || progress.pending;
    engine_.await_launch(progress, active ? std::clamp(park_delay / 2, kShortestTick, kLongestTick)
                                          : Seconds::max());
  }
}

void Supervisor::show(const Engine::Progress& progress) {
  const Clock::time_point now = Clock::now();
  row_->busy_ns += std::exchange(busy_nodes_, progress.busy_nodes) *
                   std::chrono::nanoseconds(now - std::exchange(shown_at_, now)).count();
  const auto& pending = progress.pending;
  row_->tasks = pending ? std::min(pending->ticket, progress.next_ticket) : progress.next_ticket;
  row_->state = pending || engine_.state().resident() ? MonitorRow::State::running
                                                      : MonitorRow::State::parked;
  if (progress.fault) row_.note_fault(progress.fault->message());
}

void Supervisor::watch_deadline(const std::optional<Engine::Pending>& pending) {
  if (!pending) return engine_.set_slow(false);
  if (std::exchange(stage_, pending->stage) != pending->stage) stage_since_ = Clock::now();
  const Seconds waited = Clock::now() - stage_since_;
  engine_.set_slow(waited > kLongestTick);
  const std::chrono::nanoseconds allowed(pending->deadline_ns + pending->queued_ns);
  // It may wait for a stream for any time, but not for a kernel that will never end.
  if (waited - kDeviceHeadStart >= allowed && (pending->started || scheduler_.has_runaway()))
    engine_.expire(stage_);
}

bool Supervisor::should_park(const Engine::Progress& progress, Seconds park_delay) {
  // The driver has the last word on what fits, and other meshes may be keeping this one out.
  const auto& pending = progress.pending;
  const bool starved = late_to_start_.update(pending && !pending->started &&
                                             pending->ticket < kLoneTicket) > kLateToStart;
  if (!starved) room_.reset();
  if (starved && !room_) room_.emplace(scheduler_);

  const bool quiet = std::exchange(next_ticket_, progress.next_ticket) == progress.next_ticket;
  return idle_.update(engine_.state().resident() && !pending && quiet) >= park_delay ||
         in_the_way_.update(scheduler_.room_is_wanted() && !starved) > Seconds::zero() ||
         (engine_.mode().watchdog && Clock::now() - progress.latest_launch > kLongestLaunch);
}

}  // namespace reside::detail
